import { createApi } from '../../lib/api/app';
import { readSettings } from '../../lib/aws/environment';
import { type RawJson, stringifyJson } from '../../lib/contract/json';
import type { Envelope } from '../../lib/contract/run';
import type { Target } from '../../lib/contract/target';
import { isAwaited } from '../../lib/contract/target-types';
import { type Outcome, resultOfReply } from '../../lib/core/runs/outcome';
import type { EngineEvent } from '../../lib/engine/events';
import {
  type Call,
  CHANNELS,
  type Channel,
  perChannel,
  type Settings,
  Unavailable,
} from '../../lib/engine/ports';
import { tick } from '../../lib/engine/tick/tick';
import { handleBatch } from '../../lib/engine/workers/batch';
import { execute } from '../../lib/engine/workers/execute';
import { MemoryMessenger } from '../../lib/testing/memory-messenger';
import { MemoryStore } from '../../lib/testing/memory-store';
import { VirtualClock } from '../../lib/testing/virtual-clock';
import { Dice } from './dice';
import { Executions } from './executions';
import { simulatedInbox, VISIBILITY_MS } from './inbox';
import { Instance, type Mishap, type PortCall, type Role } from './instance';
import { NotificationSink } from './notification-sink';

export interface Delivered extends Envelope<ReturnType<typeof JSON.parse>> {
  atMs: number;
  /** Until the target answers, or the call is aborted. */
  endMs: number;
  target: Target;
  deliveryId: string;
}

/** How a target answers. */
export interface Response {
  afterMs?: number;
  fail?: boolean;
  /** Makes the failure a 429 with this `Retry-After`. */
  retryAfterMs?: number;
  /** The text of the reply. */
  reply?: string;
  snoozeMs?: number;
  finish?: true;
  /** Makes the failure one in which the target never ran. */
  unstarted?: true;
  /** For a target that starts an execution: how long that runs. `fail` and `reply` are then the execution's. */
  runsMs?: number;
}

export interface Answer {
  /** 0 if the function died. */
  status: number;
  headers: Headers;
  text: string;
  body: ReturnType<typeof JSON.parse>;
}

/**
 * A deployment: the real engine and API, on in-memory ports and a virtual clock. Time passes only inside `run`,
 * `until` and `request`. The fields that hold functions are the model, and may be replaced at any time.
 */
export class World {
  readonly clock: VirtualClock;
  readonly dice: Dice;
  readonly settings: Settings;
  readonly store = new MemoryStore();
  readonly messenger: MemoryMessenger;
  readonly executions = new Executions(this);
  readonly notifications = new NotificationSink(this);

  /** Every call that reached a target. */
  readonly delivered: Delivered[] = [];
  /** Errors that no injected fault explains. */
  readonly bugs: unknown[] = [];
  readonly listeners: ((event: EngineEvent) => void)[] = [];
  readonly meters: ((call: PortCall, result: unknown, instance: Instance) => void)[] = [];
  /** The instances that are in an invocation, by what invoked them. */
  readonly busy: Record<Channel | 'api' | 'heartbeat', Set<Instance>> = {
    ...perChannel(() => new Set<Instance>()),
    api: new Set(),
    heartbeat: new Set(),
  };

  respond = (_call: Delivered): Response => ({});
  mishap = (_call: PortCall, _instance: Instance): Mishap | undefined => undefined;
  latencyMs = (_call: PortCall) => 1;
  indexLagMs = () => 0;
  coldStartMs = (_role: Role) => 0;
  skewMs = () => 0;
  /** Infinity stops the heartbeat until `startHeartbeat`. */
  heartbeatGapMs = () => 60_000;
  /** How many batches of a queue run at once. After raising it, call `poll`. */
  concurrency = (_channel: Channel) => 1000;
  onInvocation = (_role: Role, _durationMs: number, _messages: number) => {};
  /** For a call that names secrets. It has no `headers` if one of them could not be used. */
  onCredentials = (_task: string, _startedAtMs: number, _headers?: Record<string, string>) => {};
  onDelivery = (call: Delivered): unknown => this.delivered.push(call);

  private idle: Record<Role, Instance[]> = { api: [], tick: [], executor: [] };
  private readonly apps = new WeakMap<Instance, ReturnType<typeof createApi>>();
  private readonly isPolling = perChannel(() => false);
  private isDown = false;
  private stopHeartbeat = () => {};

  constructor(options: { seed?: number; start?: string; settings?: Partial<Settings> } = {}) {
    this.clock = new VirtualClock(Date.parse(options.start ?? '2030-01-01T00:00:00Z'));
    this.dice = new Dice(options.seed ?? 1);
    this.settings = { ...readSettings({}), callbackBaseUrl: 'http://api', ...options.settings };
    this.messenger = new MemoryMessenger(this.clock);
    this.messenger.onReady = (channel) => this.poll(channel);
    const lagging = new Map<string, number>();
    this.store.propagate = (stream, apply) => {
      const atMs = Math.max(this.nowMs + this.indexLagMs(), lagging.get(stream) ?? 0);
      if (atMs === this.nowMs && !lagging.has(stream)) return apply();
      lagging.set(stream, atMs);
      this.clock.after(atMs - this.nowMs, () => {
        apply();
        this.clock.after(0, () => lagging.get(stream) === atMs && lagging.delete(stream));
      });
    };
    this.startHeartbeat();
  }

  get nowMs() {
    return this.clock.nowMs;
  }

  run(ms: number) {
    return this.clock.run(this.nowMs + ms);
  }

  /** Lets time pass until `work` settles, or until `isDone` holds. */
  async until<T>(work: Promise<T> | (() => unknown), withinMs = 3_600_000): Promise<T> {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
    };
    if (typeof work !== 'function') work.then(settle, settle);
    const isDone = typeof work === 'function' ? () => Boolean(work()) : () => isSettled;
    await this.clock.run(this.nowMs + withinMs, isDone);
    if (!isDone()) throw new Error(`still waiting after ${withinMs} ms`);
    return work as Promise<T>;
  }

  /** Calls the API and lets time pass until it answers. A string or bytes go as they are, anything else as JSON. */
  request(...args: Parameters<World['send']>) {
    return this.until(this.send(...args));
  }

  /** The same, for callers that run side by side while something else lets time pass. */
  async send(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    const request = new Request(`http://api${path}`, {
      method,
      headers,
      body: isRaw ? body : stringifyJson(body),
    });
    const answer = await this.invoke('api', 'api', 0, async (instance): Promise<Answer> => {
      if (!this.apps.has(instance)) this.apps.set(instance, createApi(instance.engine));
      const response = await (this.apps.get(instance) as ReturnType<typeof createApi>).fetch(request);
      const text = await response.text();
      return {
        status: response.status,
        headers: response.headers,
        text,
        body: text ? JSON.parse(text) : undefined,
      };
    });
    return answer ?? { status: 0, headers: new Headers(), text: '', body: undefined };
  }

  /** Kills every function and stops all new invocations but the API's for `ms`. Messages pile up meanwhile. */
  async outage(ms: number) {
    this.isDown = true;
    for (const instance of Object.values(this.busy).flatMap((instances) => [...instances])) instance.die();
    this.idle = { api: [], tick: [], executor: [] };
    this.stopHeartbeat();
    await this.run(ms);
    this.isDown = false;
    this.startHeartbeat();
    for (const channel of CHANNELS) this.poll(channel);
  }

  heartbeat(restarted = false) {
    return this.invoke('tick', 'heartbeat', 0, ({ engine }) =>
      tick(engine, { heartbeat: true, restarted, wakes: [] }),
    );
  }

  startHeartbeat(inMs = 0) {
    this.stopHeartbeat();
    this.stopHeartbeat = this.clock.after(inMs, () => {
      this.heartbeat();
      this.startHeartbeat(this.heartbeatGapMs());
    });
  }

  /** Plays the event source mapping. Messages that are ready at one instant share batches. */
  poll(channel: Channel) {
    if (this.isPolling[channel]) return;
    this.isPolling[channel] = true;
    this.clock.after(0, () => {
      this.isPolling[channel] = false;
      while (
        !this.isDown &&
        this.messenger.readyIn(channel) > 0 &&
        this.busy[channel].size < this.concurrency(channel)
      ) {
        this.handleBatch(channel, this.messenger.receive(channel));
      }
    });
  }

  observe(event: EngineEvent) {
    if (event.type === 'crashed' || event.type === 'deferred') this.noteError(event.error);
    for (const listener of this.listeners) listener(event);
  }

  async deliver(target: Target, { envelope, deliveryId, startKey, signal }: Call): Promise<Outcome> {
    const plain = JSON.parse(stringifyJson(envelope satisfies Envelope<RawJson>));
    const call: Delivered = { ...plain, target, deliveryId, atMs: this.nowMs, endMs: this.nowMs };
    const response = this.respond(call);
    const { afterMs = 0, fail, retryAfterMs, reply = '', snoozeMs, finish, unstarted } = response;
    call.endMs += afterMs;
    signal.addEventListener('abort', () => Object.assign(call, { endMs: Math.min(call.endMs, this.nowMs) }));
    if (unstarted) return { kind: 'failed', error: { message: 'the target is throttled' }, unstarted };
    this.onDelivery(call);
    const started = isAwaited(target) && this.executions.start(startKey, call, response);
    await this.clock.sleep(afterMs);
    if (started) return started;
    if (snoozeMs !== undefined) return { kind: 'snoozed', afterMs: snoozeMs };
    return fail
      ? {
          kind: 'failed',
          error: { message: 'the target failed', status: retryAfterMs === undefined ? 500 : 429 },
          retryAfterMs,
        }
      : { kind: 'succeeded', result: resultOfReply(reply), finish };
  }

  private async handleBatch(channel: Channel, bodies: string[]) {
    const visibleAtMs = this.nowMs + VISIBILITY_MS[channel];
    const failed = await this.invoke(
      channel === 'wake' ? 'tick' : 'executor',
      channel,
      bodies.length,
      async ({ engine, targets }) => {
        if (channel === 'wake') return tick(engine, { heartbeat: false, restarted: false, wakes: bodies });
        const failures = await handleBatch(engine, {
          messages: bodies.map((body) => ({ body })),
          inbox: simulatedInbox(this, engine, channel),
          targets,
          handle: (body, invocation) => execute(engine, body, invocation),
        });
        return failures.map(({ body }) => body);
      },
    );
    for (const body of failed ?? bodies) this.messenger.enqueue(channel, body, visibleAtMs - this.nowMs);
    this.poll(channel);
  }

  /** Resolves to undefined if the function threw or died. */
  private async invoke<T>(
    role: Role,
    source: keyof World['busy'],
    messages: number,
    work: (instance: Instance) => Promise<T>,
  ) {
    // Work that outlived an invocation can kill its instance while it is idle.
    let warm = this.idle[role].pop();
    while (warm?.dead) warm = this.idle[role].pop();
    const instance = warm ?? new Instance(this, role, this.skewMs());
    const startedAtMs = this.nowMs;
    this.busy[source].add(instance);
    const result = await new Promise<T | undefined>((resolve) => {
      instance.onDeath = () => resolve(undefined);
      const coldStartMs = warm ? 0 : this.coldStartMs(role);
      const started =
        coldStartMs > 0 ? this.clock.sleep(coldStartMs).then(() => work(instance)) : work(instance);
      started.then(resolve, (error) => resolve(void this.noteError(error)));
    });
    this.busy[source].delete(instance);
    if (!instance.dead) this.idle[role].push(instance);
    this.onInvocation(role, this.nowMs - startedAtMs, messages);
    return result;
  }

  private noteError(error: unknown) {
    if (!(error instanceof Unavailable)) this.bugs.push(error);
  }
}
