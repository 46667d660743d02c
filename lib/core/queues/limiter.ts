/**
 * A call must start within this long of its permit's instant. Instants are at least one spacing apart, so any window W
 * holds at most `rate × (W + T) + 1` starts. The promised T is 100 ms, and the rest of that is left for the network.
 */
export const PERMIT_LIFE_MS = 60;

/** No limit is applied more finely than 10,000 a second, which is more than any queue can start. */
const MIN_SPACING_MS = 0.1;

/** Leave to start one call, from `fromMs` until `PERMIT_LIFE_MS` after `atMs`. */
export interface Permit {
  /** One spacing after the instant of the permit before it. */
  fromMs: number;
  /** Later than `fromMs` if the limit was idle. Starting before it is safe, since the next permit counts from it. */
  atMs: number;
  /** The id of the block that it comes from, if it is a queue's. */
  block?: string;
}

export interface Rate {
  rate?: number;
  perMs: number;
}

export function spacingMs({ rate, perMs }: Rate): number {
  return rate === undefined ? 0 : Math.max(perMs / rate, MIN_SPACING_MS);
}

export function nextPermitMs(lastPermitMs: number | undefined, rate: Rate): number {
  return lastPermitMs === undefined || rate.rate === undefined ? 0 : lastPermitMs + spacingMs(rate);
}

/** The permit that follows `lastPermitMs`, for a call that will be ready to start by `readyByMs`. */
export function nextPermit(lastPermitMs: number | undefined, rate: Rate, readyByMs: number): Permit {
  const fromMs = nextPermitMs(lastPermitMs, rate);
  return { fromMs, atMs: Math.max(fromMs, readyByMs - PERMIT_LIFE_MS + 10) };
}

/** The permit `index` places after `first`. */
export function laterPermit(first: Permit, index: number, spacing: number): Permit {
  const atMs = first.atMs + index * spacing;
  return index === 0 ? first : { fromMs: atMs, atMs };
}

export function isStale(permit: Permit, nowMs: number): boolean {
  return nowMs > permit.atMs + PERMIT_LIFE_MS;
}

/**
 * Takes back a permit that went unused, if none has been granted since, so that a slow queue loses no turn. Its instant may
 * then be granted again, so a caller whose write may be repeated must check that the last permit is still this one.
 */
export function withoutUnused(
  lastPermitMs: number | undefined,
  rate: Rate,
  unused: Permit | undefined,
): number | undefined {
  if (!unused || unused.atMs !== lastPermitMs) return lastPermitMs;
  return unused.fromMs === 0 ? undefined : unused.fromMs - spacingMs(rate);
}

/** The full seconds of work left, counting runs that fall due meanwhile. `null` if it never clears. */
export function backlogSeconds(
  waiting: number,
  arrivalsInMs: readonly number[],
  perSecond: number,
): number | null {
  if (waiting === 0) return 0;
  if (perSecond === 0) return null;
  // The nudge keeps a quotient such as 3 / 0.1 from falling just short of a whole number.
  const secondsFor = (runs: number): number => Math.floor(runs / perSecond + 1e-9);
  let runs = waiting;
  for (const inMs of arrivalsInMs.toSorted((a, b) => a - b)) {
    if (inMs > (secondsFor(runs) + 1) * 1000) break;
    runs++;
  }
  return Math.min(secondsFor(runs), Number.MAX_SAFE_INTEGER);
}
