import { type Api, createApi } from '../api/app';
import { aesCipher } from '../aws/cipher';
import { readSettings } from '../aws/environment';
import { digest, shardOf } from '../core/digest';
import { createEngine, type Engine } from '../engine/engine';
import { isRunEvent, type RunEvent } from '../engine/events';
import type { Channel, Random, Settings, Targets } from '../engine/ports';
import { tick } from '../engine/tick/tick';
import { execute } from '../engine/workers/execute';
import { Heartbeat } from './heartbeat';
import { MemoryMessenger } from './memory-messenger';
import { MemoryStore } from './memory-store';
import type { VirtualClock } from './virtual-clock';

/** Shards spread load over DynamoDB's partitions. In memory they would only multiply the queries. */
const SHARDS = 1;

export interface DeploymentSetup {
  clock: VirtualClock;
  settings: Partial<Settings>;
  createTargets(engine: Engine): Targets;
  onRunEvent(event: RunEvent): void;
  /** Nothing fails in memory, so whatever this is told of is a fault of Escapement's. */
  onError(error: unknown): void;
}

/** The api, the tick and the executor, on one engine whose ports are in memory. */
export class Deployment {
  readonly store = new MemoryStore();
  readonly api: Api;
  private readonly engine: Engine;
  private readonly targets: Targets;

  constructor({ clock, settings, createTargets, onRunEvent, onError }: DeploymentSetup) {
    const messenger = new MemoryMessenger(clock);
    this.engine = createEngine({
      store: this.store,
      messenger,
      clock: { now: () => clock.nowMs, sleep: (ms, signal) => clock.sleep(ms, signal) },
      random: repeatableRandom(),
      cipher: aesCipher(
        () => 'test',
        async () => 'a key for tests',
      ),
      settings: { ...readSettings({}), shards: SHARDS, ...settings },
      observer: {
        observe(event) {
          if (isRunEvent(event)) onRunEvent(event);
          else if ('error' in event) onError(event.error);
        },
      },
    });
    this.api = createApi(this.engine);
    this.targets = createTargets(this.engine);
    messenger.onReady = (channel) => {
      for (const body of messenger.receive(channel)) this.handle(channel, body).catch(onError);
    };
    const heartbeat = new Heartbeat(this.engine, clock, onError);
    this.store.watchers.push(() => heartbeat.reconsider());
  }

  private async handle(channel: Channel, body: string): Promise<void> {
    if (channel === 'wake') await tick(this.engine, { heartbeat: false, restarted: false, wakes: [body] });
    else await execute(this.engine, body, { startedAtMs: this.engine.clock.now(), targets: this.targets });
  }
}

/** The same ids and the same jitter each time, so that a test that passes once passes always. */
function repeatableRandom(): Random {
  let drawn = 0;
  return {
    id: () => digest(String(drawn++)).slice(-14),
    fraction: () => shardOf(String(drawn++), 2 ** 32) / 2 ** 32,
  };
}
