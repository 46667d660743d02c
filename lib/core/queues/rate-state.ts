import { MAX_CLOCK_DIFFERENCE_MS } from '../instants';
import {
  isStale,
  laterPermit,
  nextPermit,
  type Permit,
  type Rate,
  spacingMs,
  withoutUnused,
} from './limiter';

/** What all who start a queue's runs share: its permits, and the leases of its runners. */
export interface RateState {
  type: 'pace';
  queue: string;
  /** The instant of the last permit. No spacing is stored with it, so that a new rate applies to the very next. */
  lastPermitMs?: number;
  /** The permits that can still be used. */
  blocks?: PermitBlock[];
  /** When the oldest run last went first. */
  lastFairTurnMs?: number;
  runners?: RunnerLease[];
  /** When more runners were last asked for. */
  scaledAtMs?: number;
  /** A message that starts a runner is on its way for then. */
  resumeAtMs?: number;
}

/** Consecutive permits, which their owners take in turn. So each runner's share is spread evenly over time. */
export interface PermitBlock {
  id: string;
  first: Permit;
  count: number;
  spacingMs: number;
  owners: string[];
}

/** It only keeps runners out of each other's way. Limits and single starts rest on permits, seats and claims. */
export interface RunnerLease {
  id: string;
  untilMs: number;
}

export interface Reservation {
  id: string;
  owners: string[];
  count: number;
  nowMs: number;
  readyByMs: number;
  /** Nothing is reserved unless the first permit begins by then. */
  beginByMs: number;
  unused?: Permit;
}

export function reservePermits(
  state: RateState,
  rate: Rate,
  reservation: Reservation,
): RateState | undefined {
  const { id, owners, count, nowMs, readyByMs, beginByMs, unused } = reservation;
  const isUsable = (block: PermitBlock): boolean => !isStale(lastOf(block), nowMs - MAX_CLOCK_DIFFERENCE_MS);
  const blocks = (state.blocks ?? []).filter(isUsable);
  // An earlier try of this write has landed, although its reply was lost.
  if (blocks.some((block) => block.id === id)) return undefined;
  const first = nextPermit(lastPermitWithout(state, rate, unused), rate, readyByMs);
  if (first.fromMs > beginByMs) return undefined;
  const block: PermitBlock = { id, first, count, spacingMs: spacingMs(rate), owners };
  return { ...state, lastPermitMs: lastOf(block).atMs, blocks: [...blocks, block] };
}

/** The instant of the last permit, once `unused` is taken back. Only one from the latest block can be the last. */
export function lastPermitWithout(
  { lastPermitMs, blocks }: Pick<RateState, 'lastPermitMs' | 'blocks'>,
  rate: Rate,
  unused: Permit | undefined,
): number | undefined {
  return unused?.block === blocks?.at(-1)?.id ? withoutUnused(lastPermitMs, rate, unused) : lastPermitMs;
}

const lastOf = (block: PermitBlock): Permit => laterPermit(block.first, block.count - 1, block.spacingMs);

export function permitsOf(block: PermitBlock, owner: string): Permit[] {
  const permits: Permit[] = [];
  const { owners } = block;
  for (let index = owners.indexOf(owner); index >= 0 && index < block.count; index += owners.length) {
    permits.push({ ...laterPermit(block.first, index, block.spacingMs), block: block.id });
  }
  return permits;
}

export function liveRunners({ runners = [] }: RateState, nowMs: number): RunnerLease[] {
  return runners.filter(({ untilMs }) => untilMs > nowMs);
}

/** Takes or renews a lease, unless `places` other runners hold one. */
export function leaseRunner(
  state: RateState,
  lease: RunnerLease,
  places: number,
  nowMs: number,
): RateState | undefined {
  const live = liveRunners(state, nowMs);
  if (live.some(({ id }) => id === lease.id))
    return { ...state, runners: live.map((other) => (other.id === lease.id ? lease : other)) };
  return live.length < places ? { ...state, runners: [...live, lease] } : undefined;
}

export function releaseRunner(state: RateState, runner: string, nowMs: number): RateState {
  const runners = liveRunners(state, nowMs).filter(({ id }) => id !== runner);
  return { ...state, runners: runners.length > 0 ? runners : undefined };
}
