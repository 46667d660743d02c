import { attemptRun } from '../dispatch/attempt';
import { callPreparer } from '../dispatch/call';
import type { Grant } from '../dispatch/grant';
import type { Invocation } from '../dispatch/invocation';
import type { Engine } from '../engine';
import { unlessUnreadable } from '../storage/item-store';
import { keyText } from '../storage/keys';
import { resumeLater } from './lease';

/** More claims at once would only wait for the processor, and let their permits go stale. */
const MAX_CLAIMING = 32;

/** A function may have 1,024 sockets. Past this many in one invocation, its runners leave their backlogs to others. */
const MAX_UNDER_WAY = 500;

/** A run whose claim failed is still in the backlog, and is tried again after this long. */
const RETRY_AFTER_MS = 2000;

/** The attempts that one runner has under way. */
export class Attempts {
  /** How many it has begun. */
  begun = 0;
  lastBegunAtMs = 0;
  /** When each began. */
  private readonly underWay = new Map<Promise<unknown>, number>();
  private readonly claiming = new Map<Grant, number>();

  constructor(
    private readonly engine: Engine,
    private readonly invocation: Invocation,
    /** Called whenever another may be able to begin. */
    private readonly onRoom: () => void,
  ) {}

  get count(): number {
    return this.underWay.size;
  }

  get isFull(): boolean {
    return this.inInvocation >= MAX_UNDER_WAY;
  }

  /** How many more can begin now. */
  get room(): number {
    return Math.max(0, Math.min(MAX_CLAIMING - this.claiming.size, MAX_UNDER_WAY - this.inInvocation));
  }

  /** For how long the oldest attempt has been under way. */
  get oldestMs(): number {
    return this.ageOfFirst(this.underWay);
  }

  /** For how long a claim has been waiting, as one does while every process for handlers is in use. */
  get longestClaimMs(): number {
    return this.ageOfFirst(this.claiming);
  }

  begin(grant: Grant): void {
    const { engine, onRoom } = this;
    const nowMs = engine.clock.now();
    this.begun++;
    this.invocation.attempts = this.inInvocation + 1;
    this.lastBegunAtMs = nowMs;
    this.claiming.set(grant, nowMs);
    const onClaimed = (): void => {
      const wasFull = this.room === 0;
      if (this.claiming.delete(grant) && wasFull) onRoom();
    };
    const attempt = async (): Promise<void> => {
      try {
        const turn = { grant, onClaimed, onSeatFreed: onRoom };
        const prepare = callPreparer(engine, this.invocation);
        await unlessUnreadable(attemptRun(engine, grant.view, prepare, turn));
      } catch (error) {
        engine.observer.observe({ type: 'deferred', doing: `attempting ${keyText(grant.view.key)}`, error });
        await resumeLater(engine, grant.queue.name, engine.clock.now() + RETRY_AFTER_MS);
      }
    };
    const running = attempt().finally(() => {
      this.claiming.delete(grant);
      this.underWay.delete(running);
      this.invocation.attempts = this.inInvocation - 1;
      onRoom();
    });
    this.underWay.set(running, nowMs);
  }

  private get inInvocation(): number {
    return this.invocation.attempts ?? 0;
  }

  private ageOfFirst(times: Map<unknown, number>): number {
    const nowMs = this.engine.clock.now();
    return nowMs - (times.values().next().value ?? nowMs);
  }
}
