import { isStale, nextPermitMs, type Permit, spacingMs } from '../../core/queues/limiter';
import type { Queue } from '../../core/queues/queue';
import { lastPermitWithout, permitsOf, type RateState, reservePermits } from '../../core/queues/rate-state';
import { bestEffort, type Engine } from '../engine';
import { readRateState, updateRateState } from './rate-state';

/** A runner with a lease reserves permits this far ahead at a time, and more before those run out. */
const BLOCK_MS = 250;
const REFILL_AHEAD_MS = 150;

/** How old a reading of the rate state may be. Every reservation reads it afresh. */
const STATE_AGE_MS = 250;

/** A permit with less life left than this is no use to a run that has yet to be claimed. */
const MIN_LIFE_MS = 15;

export interface PermitDemand {
  count: number;
  /** How long a run takes from its grant to its call. Permits that begin within this long are handed out. */
  leadMs: number;
  /** The runners that share the queue, this one first, if it holds a lease. Otherwise it reserves only `count`. */
  sharers?: string[];
}

/** The permits of one queue that one process has reserved. Those that are never used are lost, and make no burst. */
export class PermitPool {
  /** Earliest first. */
  private permits: Permit[] = [];
  private adopted: string[] = [];
  /** The latest permit that went stale in the pool or in a caller's hands. */
  private unused?: Permit;
  private filling?: Promise<void>;
  private spacing = 0;
  private state: Partial<RateState> = {};

  constructor(
    private readonly engine: Engine,
    private readonly owner: string,
  ) {}

  /** When the next permit begins, whether it is in the pool or still to be reserved. This writes nothing. */
  async nextAtMs(queue: Queue): Promise<number> {
    this.adopt(queue, await readRateState(this.engine, queue.name, STATE_AGE_MS));
    this.usable(0);
    return this.permits[0]?.fromMs ?? this.nextFreeMs(queue);
  }

  /** How many permits `take` can give now, reserving more if they are needed and the rate allows. */
  async available(queue: Queue, demand: PermitDemand): Promise<number> {
    const { clock } = this.engine;
    const aheadMs = demand.leadMs + (this.reservesBlocks(demand) ? REFILL_AHEAD_MS : 0);
    const isLow = this.usable(demand.leadMs) < demand.count || demand.sharers;
    if (isLow && this.nextFreeMs(queue) <= clock.now() + aheadMs) {
      const filling = this.fill(queue, demand, aheadMs);
      if (!demand.sharers || this.usable(demand.leadMs) === 0) await filling;
      else void bestEffort(this.engine, 'reserving permits', () => filling);
    }
    return this.usable(demand.leadMs);
  }

  take(): Permit | undefined {
    return this.permits.shift();
  }

  putBack(permit: Permit): void {
    this.permits = [...this.permits, permit].sort((a, b) => a.atMs - b.atMs);
  }

  /** Trades a stale permit for another that begins within `patienceMs`, if there is one. */
  async renew(
    queue: Queue,
    stale: Permit,
    demand: PermitDemand,
    patienceMs: number,
  ): Promise<Permit | undefined> {
    this.noteUnused(stale);
    // The first fill may be one that was already under way, and whose permits others take.
    for (let fills = 0; fills < 2 && this.usable(patienceMs) === 0; fills++)
      await this.fill(queue, demand, patienceMs);
    return this.usable(patienceMs) > 0 ? this.take() : undefined;
  }

  /** Gives back what a slow queue would miss. A fast one loses only a moment. */
  async refund(queue: Queue): Promise<void> {
    await this.filling?.catch(() => {});
    if (this.spacing <= BLOCK_MS) return;
    const unused = this.permits.pop() ?? this.unused;
    this.unused = undefined;
    if (!unused) return;
    await updateRateState(this.engine, queue.name, (state) => ({
      ...state,
      lastPermitMs: lastPermitWithout(state, queue.rules, unused),
    }));
  }

  private nextFreeMs({ rules }: Queue): number {
    return nextPermitMs(lastPermitWithout(this.state, rules, this.unused), rules);
  }

  private reservesBlocks({ sharers }: PermitDemand): boolean {
    return sharers !== undefined && this.spacing < BLOCK_MS;
  }

  private usable(leadMs: number): number {
    const nowMs = this.engine.clock.now();
    while (this.permits[0] && isStale(this.permits[0], nowMs + MIN_LIFE_MS))
      this.noteUnused(this.take() as Permit);
    const index = this.permits.findIndex(({ fromMs }) => fromMs > nowMs + leadMs);
    return index < 0 ? this.permits.length : index;
  }

  private noteUnused(permit: Permit): void {
    if (permit.atMs > (this.unused?.atMs ?? 0)) this.unused = permit;
  }

  private adopt({ rules }: Queue, state: RateState): void {
    if (this.spacing !== spacingMs(rules)) {
      this.permits = [];
      // Taking a permit back counts one spacing from it, which must be the one that it was reserved under.
      this.unused = undefined;
    }
    this.spacing = spacingMs(rules);
    const fresh = (state.blocks ?? []).filter(
      ({ id, owners }) => owners.includes(this.owner) && !this.adopted.includes(id),
    );
    // An older reading may come in after a newer one, so a block is remembered for longer than it is stored.
    this.adopted = [...this.adopted, ...fresh.map(({ id }) => id)].slice(-200);
    for (const block of fresh.filter((block) => block.spacingMs === this.spacing))
      this.permits.push(...permitsOf(block, this.owner));
    this.state = state;
  }

  private fill(queue: Queue, demand: PermitDemand, aheadMs: number): Promise<void> {
    this.filling ??= this.reserve(queue, demand, aheadMs).finally(() => {
      this.filling = undefined;
    });
    return this.filling;
  }

  private async reserve(queue: Queue, demand: PermitDemand, aheadMs: number): Promise<void> {
    const { sharers = [this.owner], leadMs } = demand;
    const count = this.reservesBlocks(demand)
      ? Math.ceil((BLOCK_MS * Math.min(sharers.length, 2)) / this.spacing)
      : Math.min(demand.count, Math.floor(leadMs / this.spacing) + 1);
    const { unused } = this;
    const id = this.engine.random.id();
    const { state } = await updateRateState(this.engine, queue.name, (stored, nowMs) =>
      reservePermits(stored, queue.rules, {
        id,
        owners: sharers,
        count,
        nowMs,
        readyByMs: nowMs + leadMs,
        beginByMs: nowMs + aheadMs,
        unused,
      }),
    );
    if (this.unused === unused) this.unused = undefined;
    this.adopt(queue, state);
  }
}
