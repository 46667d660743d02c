import { LIMITS } from '../../contract/limits';
import { hasTimeFor, type Invocation, LONG_CALL_MS } from '../dispatch/invocation';
import { bestEffort, type Engine } from '../engine';
import { BATCH_SIZE, type Inbox, type Received, type Targets } from '../ports';

/** Most invocations are over by then, even those that wait out a second for their run's instant. */
const SLOW_AFTER_MS = 1500;

/** Between taking a message and making its call: the poll itself, and the wait for the run's instant. */
const LEAD_MS = 5000;

/** An invocation takes messages for a time drawn from this range, so that several do not all wind down together. */
const OPEN_FOR_MS = { least: 5 * 60_000, most: 10 * 60_000 };

const AFTER_FAILURE_MS = 1000;

export interface Batch<Message> {
  messages: Message[];
  /** The SQS queue that they came from. */
  inbox: Inbox;
  targets: Targets;
  /** How many more runs could get a process for their handler at once, if the deployment has handlers. */
  freeProcesses?(): number;
  /** A message for which this throws comes back, and a sweep finds its item overdue besides. */
  handle(body: string, invocation: Invocation): Promise<void>;
}

/** One invocation of the executor. Returns the messages that failed. */
export async function handleBatch<Message extends { body: string }>(
  engine: Engine,
  batch: Batch<Message>,
): Promise<Message[]> {
  const { messages, targets, handle } = batch;
  const invocation: Invocation = { startedAtMs: engine.clock.now(), targets };
  const inFlight = new InFlight(engine, (body) => handle(body, invocation));
  const failures = messages.map((message) =>
    inFlight.begin(message.body, (isDone) => (isDone ? [] : [message])),
  );
  if (engine.settings.hasExecutorLimit) await topUp(engine, batch, invocation, inFlight);
  await inFlight.finish();
  return (await Promise.all(failures)).flat();
}

/**
 * A limit on executors counts invocations, and Lambda gives a message that comes alone a whole one. So a few slow calls
 * would hold up all others, unless their invocations fill their batches from SQS themselves.
 */
async function topUp(
  engine: Engine,
  { inbox, freeProcesses }: Batch<unknown>,
  invocation: Invocation,
  inFlight: InFlight,
): Promise<void> {
  const { clock, random, stopping } = engine;
  const { least, most } = OPEN_FOR_MS;
  const closesAtMs = invocation.startedAtMs + least + random.fraction() * (most - least);
  const longestMs = inbox.channel === 'long' ? LIMITS.timeoutMs : LONG_CALL_MS;
  const isOpen = (): boolean =>
    clock.now() < closesAtMs &&
    hasTimeFor(invocation, longestMs, clock.now() + LEAD_MS) &&
    !invocation.isClosing &&
    !stopping.signal.aborted;
  const settle = (message: Received, isDone: boolean): Promise<unknown> =>
    bestEffort(engine, 'settling a message', () => (isDone ? message.delete() : message.putBack()));

  await inFlight.rest(SLOW_AFTER_MS, 0);
  while (inFlight.count > 0 && isOpen()) {
    // A run that waited here for a process might have started at once in another invocation.
    const room = Math.min(BATCH_SIZE - inFlight.count, freeProcesses?.() ?? BATCH_SIZE);
    const taken = room > 0 && (await bestEffort(engine, 'taking more messages', () => inbox.receive(room)));
    if (!taken) await inFlight.rest(AFTER_FAILURE_MS, inFlight.count - 1);
    // It may have begun to close while it waited for them.
    else if (invocation.isClosing) await Promise.all(taken.map((message) => settle(message, false)));
    else for (const message of taken) void inFlight.begin(message.body, (isDone) => settle(message, isDone));
  }
  // Its runners could otherwise keep it for minutes more. Those of long calls must, since it closes so soon.
  if (inbox.channel !== 'long') invocation.isClosing = true;
}

/** The messages that an invocation has in hand. */
class InFlight {
  private readonly underWay = new Set<Promise<unknown>>();
  private onEnd = (): void => {};

  constructor(
    private readonly engine: Engine,
    private readonly handle: (body: string) => Promise<void>,
  ) {}

  get count(): number {
    return this.underWay.size;
  }

  begin<Result>(body: string, settle: (isDone: boolean) => Result | Promise<Result>): Promise<Result> {
    const handling = bestEffort(this.engine, 'handling a message', () => this.handle(body).then(() => true))
      .then((isDone = false) => settle(isDone))
      .finally(() => {
        this.underWay.delete(handling);
        this.onEnd();
      });
    this.underWay.add(handling);
    return handling;
  }

  /** Waits for `ms`, or until at most `left` messages are under way. */
  async rest(ms: number, left: number): Promise<void> {
    const wake = new AbortController();
    this.onEnd = () => this.count <= left && wake.abort('room');
    if (this.count > 0) await this.engine.clock.sleep(ms, wake.signal);
  }

  async finish(): Promise<void> {
    await Promise.all(this.underWay);
  }
}
