import { earliest } from '../../core/instants';
import { spacingMs } from '../../core/queues/limiter';
import { isStopped, type Queue } from '../../core/queues/queue';
import { pushTimeoutMs } from '../../core/runs/claim';
import type { Run } from '../../core/runs/run';
import { Dispatcher, type Request, type Wait } from '../dispatch/dispatcher';
import { hasTimeFor, type Invocation, isLong } from '../dispatch/invocation';
import { bestEffort, type Engine } from '../engine';
import type { Key } from '../ports';
import { CACHE_AGE_MS } from '../storage/item-cache';
import { unlessUnreadable } from '../storage/item-store';
import { lastDueMsOf, type RunnerMessage, startRunner } from '../storage/messages';
import { recentQueue } from '../storage/queue-settings';
import { Attempts } from './attempts';
import { Lease, resumeLater } from './lease';
import { Load } from './load';

/** A runner waits for a run or a permit that is this near. For one further off it leaves, since waiting is billed. */
const STAY_MS = 1200;

/** How long a runner keeps its lease after its last start, when it waits for a seat and when it has nothing to do. */
const KEEP_LEASE_MS = { seat: 2000, run: 500, permit: 0 };

/** How long a run that was left to this runner may take to show in an index: usually, and at worst. */
const USUAL_LAG_MS = 300;
const LONG_LAG_MS = 3000;

/** Whoever frees a seat looks for the next run. A runner that found none free looks again after this long, in case. */
const SEAT_RECHECK_MS = 30_000;

/** The runs of one round must be able to start within this long of each other. */
const SPAN_MS = 100;

const MAX_FAILURES = 4;
const AFTER_FAILURE_MS = 250;

/** What follows a step: another at once, one at this time or when something happens, or no more. */
type Next = 'again' | { atMs: number } | 'leave';

/**
 * Serves one push queue's backlog from within an executor: it claims runs as seats and permits allow, and calls their
 * targets itself. Nothing crosses SQS between one call's end and the next one's start.
 */
export class Runner {
  private readonly dispatcher: Dispatcher;
  private readonly lease: Lease;
  private readonly attempts: Attempts;
  private readonly load: Load;
  private inbox: RunnerMessage[] = [];
  private wakeUp = new AbortController();
  private queue?: Queue;
  /** It waits for runs that fall due by then, which its messages were sent for. */
  private stayUntilMs = 0;
  /** Runs may have been left to it that no index shows yet: it goes on looking, and later has another runner look. */
  private lingerUntilMs = 0;
  private lookAgainAtMs?: number;
  private wasHinted = false;
  private hasLongCalls?: true;
  /** What it leaves to do: at once, or at a later time. */
  private successor?: Omit<RunnerMessage, 'kind' | 'queue' | 'atMs'> | number;

  constructor(
    private readonly engine: Engine,
    private readonly name: string,
    private readonly invocation: Invocation,
    /** It is one of those that make long calls. */
    private readonly long: true | undefined,
  ) {
    this.dispatcher = new Dispatcher(engine, name);
    this.lease = new Lease(engine, name, this.dispatcher.id);
    this.attempts = new Attempts(engine, invocation, () => this.wakeUp.abort('room'));
    this.load = new Load(engine, this.attempts, long ? 'long' : 'paced');
  }

  notify(message: RunnerMessage): void {
    this.inbox.push(message);
    this.wakeUp.abort('message');
  }

  /** Starts runs until it should leave. `onLeave` is called at that very moment, after which it takes no messages. */
  async serve(onLeave: () => void): Promise<void> {
    const { engine } = this;
    for (let failures = 0; ; ) {
      // Made before the step, so that whatever happens during it cuts short the sleep after it.
      if (this.wakeUp.signal.aborted) this.wakeUp = new AbortController();
      const next = await bestEffort(engine, `serving queue ${this.name}`, () => this.step());
      failures = next ? 0 : failures + 1;
      if (failures === MAX_FAILURES) this.successor = engine.clock.now() + LONG_LAG_MS;
      if (
        failures === MAX_FAILURES ||
        (next === 'leave' && (this.inbox.length === 0 || typeof this.successor === 'object'))
      )
        break;
      if (!next) await engine.clock.sleep(AFTER_FAILURE_MS * failures);
      else if (typeof next === 'object') await this.sleepUntil(next.atMs);
    }
    onLeave();
    await this.leave();
  }

  private async step(): Promise<Next> {
    const { engine, dispatcher, lease, attempts } = this;
    this.successor = undefined;
    const queue = await this.readInbox();
    if (!queue || engine.stopping.signal.aborted) return 'leave';
    if (attempts.isFull) return this.handOverForRoom();
    if (this.invocation.isClosing) return this.handOver();
    const next = lease.runners && (await this.watchLoad());
    if (next) return next;
    if (attempts.room === 0) return { atMs: engine.clock.now() + this.pollMs };

    const request = (count: number): Request => ({
      count,
      spanMs: SPAN_MS,
      rescanAfterMs: this.pollMs,
      runners: lease.runners,
    });
    const found = await dispatcher.look(queue, request(attempts.room));
    if ('for' in found) return this.waitFor(queue, found);
    const isBusy = (found.ready > 1 || attempts.begun > 1) && spacingMs(queue.rules) <= STAY_MS;
    if (isBusy && !(await lease.acquire())) return 'leave';

    const grants = await dispatcher.grant(queue, request(found.count));
    for (const [index, grant] of grants.entries()) {
      const timeoutMs = pushTimeoutMs(grant.view.item.run as Run, grant.view.context);
      if (isLong(timeoutMs)) this.hasLongCalls = true;
      if ((this.long || !isLong(timeoutMs)) && hasTimeFor(this.invocation, timeoutMs, engine.clock.now())) {
        attempts.begin(grant);
        continue;
      }
      // The run is not skipped: it is the first that the next runner sees.
      await Promise.all(grants.slice(index).map((left) => left.giveBack()));
      return this.handOver([grant.view.key]);
    }
    // With a rival at work, or a clock that is behind, an empty round could otherwise follow at once for ever.
    return grants.length > 0 ? 'again' : { atMs: engine.clock.now() + 1 };
  }

  /** Takes in its messages, and returns the queue's settings if it is this runner's to serve. */
  private async readInbox(): Promise<Queue | undefined> {
    const { engine, lease, name } = this;
    const messages = [...this.inbox];
    const nowMs = engine.clock.now();
    // Whatever a message was sent for must show in what is read now.
    const maxAgeMs = Math.max(0, Math.min(CACHE_AGE_MS, ...messages.map(({ atMs }) => nowMs - atMs)));
    const [queue, mayServe] = await Promise.all([
      unlessUnreadable(recentQueue(engine, name, maxAgeMs)),
      lease.mayServe(messages.length > 0 && !lease.runners ? 0 : undefined),
    ]);
    this.queue = queue ?? this.queue;
    const places = Math.max(0, ...messages.map((message) => message.places ?? 0));
    const isServed =
      queue?.rules.delivery === 'push' &&
      !isStopped(queue) &&
      (mayServe || (places > 0 && (await lease.join(places, this.long))));
    if (isServed && messages.length > 0)
      await this.dispatcher.hint(
        queue,
        messages.flatMap(({ runs = [] }) => runs),
      );
    this.inbox = this.inbox.slice(messages.length);
    for (const message of isServed ? messages : []) {
      this.stayUntilMs = Math.max(this.stayUntilMs, lastDueMsOf(message));
      if (message.more) this.expectUnlisted();
    }
    this.wasHinted ||= messages.some(({ runs }) => runs);
    return isServed ? queue : undefined;
  }

  private expectUnlisted(): void {
    const nowMs = this.engine.clock.now();
    this.lingerUntilMs = nowMs + USUAL_LAG_MS;
    this.lookAgainAtMs = nowMs + LONG_LAG_MS;
  }

  private async watchLoad(): Promise<Next | undefined> {
    const { lease, dispatcher } = this;
    const verdict = await this.load.judge(dispatcher.claimMs, lease.runners?.[0] !== dispatcher.id);
    switch (verdict) {
      case 'fine':
        return undefined;
      case 'busy':
      case 'blocked': {
        const isHelpComing = await lease.askForHelp(this.hasLongCalls);
        return verdict === 'blocked' && !isHelpComing ? this.handOverForRoom() : undefined;
      }
      case 'needless':
        return 'leave';
      case 'in-the-way':
        return this.handOver();
    }
  }

  private handOver(runs?: Key[]): Next {
    this.successor = { runs, more: true, places: this.lease.runners?.length, long: this.hasLongCalls };
    return 'leave';
  }

  /** A successor in the same invocation would have no more sockets, or processes for handlers, than this has. */
  private handOverForRoom(): Next {
    this.invocation.isClosing = true;
    return this.handOver();
  }

  private async waitFor(queue: Queue, wait: Wait): Promise<Next> {
    const { engine, lease, attempts } = this;
    const nowMs = engine.clock.now();
    const { untilMs = Infinity } = wait;
    const { concurrency, perGroup } = queue.rules;
    // A later run of a plain backlog has a message of its own, so only one runner at most need wait for it.
    const hasOwnMessage = wait.for === 'run' && !perGroup;
    const stayUntilMs = hasOwnMessage && !lease.runners ? this.stayUntilMs : nowMs + STAY_MS;
    // One that has just joined must wait for the others to give up its share of the seats.
    const activeAtMs = Math.max(attempts.lastBegunAtMs, lease.acquiredAtMs);
    const keepsLease = lease.runners && nowMs < activeAtMs + KEEP_LEASE_MS[wait.for];
    if (untilMs <= stayUntilMs || keepsLease || (wait.for === 'run' && nowMs < this.lingerUntilMs)) {
      return { atMs: Math.min(untilMs, nowMs + this.pollMs) };
    }
    if (lease.runners) {
      await lease.release();
      // Other runners have left runs to this one until just now.
      this.lingerUntilMs = engine.clock.now() + USUAL_LAG_MS;
      return 'again';
    }

    // The holder of a seat may free it and look for the next run before the index shows the one that this was sent for.
    const recheckAtMs = wait.for === 'seat' ? nowMs + (this.wasHinted ? 1000 : SEAT_RECHECK_MS) : undefined;
    const lookAgainAtMs = (this.lookAgainAtMs ?? 0) > nowMs ? this.lookAgainAtMs : undefined;
    const resumeAtMs = earliest(
      hasOwnMessage ? undefined : wait.untilMs,
      recheckAtMs,
      wait.for === 'run' ? lookAgainAtMs : undefined,
    );
    this.wasHinted = false;
    await this.dispatcher.releaseSpare(queue);
    const holdsSeats = attempts.count > 0 && (concurrency !== undefined || perGroup);
    if (holdsSeats || (this.wakeUp.signal.aborted && (concurrency !== undefined || perGroup)))
      return { atMs: resumeAtMs ?? nowMs + SEAT_RECHECK_MS };
    this.successor = resumeAtMs;
    return 'leave';
  }

  /** Hands on what is left, and waits for its calls. Each seat that they free is announced to whoever serves the queue now. */
  private async leave(): Promise<void> {
    const { engine, attempts, dispatcher, queue, name, successor } = this;
    await Promise.all([this.lease.release(), queue && dispatcher.releaseSpare(queue)]);
    if (typeof successor === 'object') await startRunner(engine, { ...successor, queue: name });
    else if (successor !== undefined) await resumeLater(engine, name, successor, this.hasLongCalls);
    while (attempts.count > 0 || (attempts.begun > 0 && this.wakeUp.signal.aborted)) {
      await this.sleepUntil(engine.clock.now() + SEAT_RECHECK_MS);
      if (!this.wakeUp.signal.aborted) continue;
      this.wakeUp = new AbortController();
      if (!queue) continue;
      await dispatcher.releaseSpare(queue);
      if (queue.rules.concurrency !== undefined || queue.rules.perGroup)
        await startRunner(engine, { queue: name, long: this.hasLongCalls });
    }
  }

  private get pollMs(): number {
    return 0.4 * this.engine.settings.tickIntervalMs;
  }

  private sleepUntil(atMs: number): Promise<void> {
    const { clock } = this.engine;
    return clock.sleep(
      Math.max(1, Math.ceil(Math.min(atMs - clock.now(), SEAT_RECHECK_MS))),
      this.wakeUp.signal,
    );
  }
}
