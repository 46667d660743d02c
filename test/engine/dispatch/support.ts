import { attemptRun } from '../../../lib/engine/dispatch/attempt';
import { callPreparer } from '../../../lib/engine/dispatch/call';
import { Dispatcher } from '../../../lib/engine/dispatch/dispatcher';
import { load } from '../../../lib/engine/storage/item-store';
import { taskKey } from '../../../lib/engine/storage/keys';
import { freshQueue } from '../../../lib/engine/storage/queue-settings';
import { viewOf } from '../../../lib/engine/transitions/transact';
import { Instance } from '../../sim/instance';
import { parts } from '../parts';

/** One executor, which does only what the test tells it to. Its `targets` may be replaced. */
export function executor(settings = {}) {
  const rig = parts(settings);
  const { engine, targets } = new Instance(rig.world, 'executor', 0);
  const dispatcher = new Dispatcher(engine, 'q');
  const view = async (name: string) => viewOf(engine, await load(engine, taskKey({ user: 'u', name })));

  /** Gives their turns to the next runs of the queue `q`. */
  async function grant(count = 1) {
    const queue = await freshQueue(engine, 'q');
    const request = { count, spanMs: 100, rescanAfterMs: 0 };
    const found = await dispatcher.look(queue, request);
    return 'for' in found ? [] : dispatcher.grant(queue, { ...request, count: found.count });
  }
  return {
    ...rig,
    engine,
    targets,
    dispatcher,
    view,
    grant,
    /** These two begin an attempt: at a task's run that needs no turn, and at one that has been given its turn. */
    attempt: async (name: string) =>
      attemptRun(
        engine,
        await view(name),
        callPreparer(engine, { startedAtMs: engine.clock.now(), targets }),
      ),
    attemptTurn: (given, listeners = {}) =>
      attemptRun(engine, given.view, callPreparer(engine, { startedAtMs: engine.clock.now(), targets }), {
        grant: given,
        onClaimed() {},
        onSeatFreed() {},
        ...listeners,
      }),
    lastRun: async (name: string) => (await rig.runs(name)).at(-1),
    /** The stored items of a type, with their keys. */
    items: (type: string) =>
      rig.world.store
        .rows()
        .map(({ key, data }) => ({ ...JSON.parse(data), key }))
        .filter((item) => item.type === type),
    deferred: () => rig.events('deferred').map(({ doing }) => doing),
  };
}
