import {
  type Group,
  type GroupOutcome,
  type GroupSeat,
  leaveGroup,
  limitsOf,
  seatsInUse,
  wakeGroup,
} from '../../core/queues/group';
import { nextPermit, type Permit, withoutUnused } from '../../core/queues/limiter';
import type { Queue } from '../../core/queues/queue';
import { bestEffort, type Engine, persist } from '../engine';
import { decideOnGroup, type GroupName, updateGroup, wasHalted } from './groups';

/** What a group's turn has given to one run: a seat, and a permit if the group has a rate. */
export class GroupGrant {
  constructor(
    private readonly engine: Engine,
    readonly group: GroupName,
    private seat: GroupSeat,
    private reserved: Permit | undefined,
    /** Told of each write, since the index of groups shows it only later. */
    private readonly onWrite: (group: Group) => void,
  ) {}

  /** A run may wait a moment for its permit. If another call meanwhile pauses or holds the group, the permit is stale. */
  get permit(): Permit | undefined {
    return this.reserved && wasHalted(this.engine, this.group) ? { fromMs: 0, atMs: 0 } : this.reserved;
  }

  get holder(): string {
    return this.seat.holder;
  }

  /** Has the seat's lease last until `untilMs`. Returns false if it has lapsed, and may have gone to another run. */
  async cover(untilMs: number): Promise<boolean> {
    if (this.seat.untilMs >= untilMs) return true;
    if (!(await moveGroupSeatLease(this.engine, this.group, this.holder, () => untilMs))) return false;
    this.seat = { ...this.seat, untilMs };
    return true;
  }

  /** Trades a stale permit for another that begins within `patienceMs`. Returns false if there is none. */
  async renewPermit(leadMs: number, patienceMs: number): Promise<boolean> {
    const stale = this.reserved;
    const { group, result } = await decideOnGroup(this.engine, this.group, (stored, queue, nowMs) => {
      const limits = limitsOf(stored, queue);
      const permit = nextPermit(withoutUnused(stored.lastPermitMs, limits, stale), limits, nowMs + leadMs);
      const isAllowed =
        !stored.pausedBy && permit.fromMs <= nowMs + patienceMs && (stored.heldUntilMs ?? 0) <= nowMs;
      return isAllowed
        ? { group: { ...stored, lastPermitMs: permit.atMs }, result: permit }
        : { group: stored, result: undefined };
    });
    this.onWrite(group);
    this.reserved = result ?? stale;
    return result !== undefined;
  }

  /** Frees the seat after a call, or gives back the seat and the permit if no call was made. */
  async release(call?: { outcome?: GroupOutcome }): Promise<void> {
    const { engine, holder, reserved: permit } = this;
    const leave = (stored: Group, queue: Queue, nowMs: number): Group => {
      const left = leaveGroup(stored, queue, holder, call?.outcome, nowMs);
      if (call) return left;
      // Without the seat, an earlier try of this write has landed, and the permit's instant may be another run's by now.
      const unused = stored.seats.some((seat) => seat.holder === holder) ? permit : undefined;
      const lastPermitMs = withoutUnused(left.lastPermitMs, limitsOf(left, queue), unused);
      // The run is probably still in the backlog, although the turn recorded it as taken.
      return wakeGroup({ ...left, lastPermitMs }, nowMs);
    };
    const group = await bestEffort(engine, "freeing a group's seat", () =>
      persist(engine, () => updateGroup(engine, this.group, leave)),
    );
    if (group) this.onWrite(group);
  }
}

/** Returns false if the seat's lease is over. */
export async function moveGroupSeatLease(
  engine: Engine,
  name: GroupName,
  holder: string,
  untilMs: (stored: number) => number,
): Promise<boolean> {
  const { result } = await decideOnGroup(engine, name, (group, _queue, nowMs) => {
    const seat = seatsInUse(group, nowMs).find((one) => one.holder === holder);
    const seats = group.seats.map((one) => (one === seat ? { ...one, untilMs: untilMs(one.untilMs) } : one));
    return { group: { ...group, seats }, result: seat !== undefined };
  });
  return result;
}
