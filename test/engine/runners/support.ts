import { Lease } from '../../../lib/engine/runners/lease';
import { serveQueue } from '../../../lib/engine/runners/serve-queue';
import { taskKey } from '../../../lib/engine/storage/keys';
import { executor } from '../dispatch/support';

export const keyOf = (name: string) => taskKey({ user: 'u', name });

/** One runner of a queue with `count` due runs. The messages that it sends are only noted. */
export async function alone(
  limits: object,
  count: number,
  { afterMs = 0, definition = {}, settings = {} } = {},
) {
  const rig = executor(settings);
  const { world, engine, targets, startMs } = rig;
  world.respond = () => ({ afterMs });
  await rig.queue('q', limits);
  await rig.many('t', count, { queue: 'q', ...definition });
  rig.sent();
  const send = (message = {}, startedAtMs = world.nowMs) =>
    serveQueue(
      engine,
      { kind: 'runner', queue: 'q', atMs: world.nowMs, ...message },
      { startedAtMs, targets },
    );
  return {
    ...rig,
    send,
    /** Gives the time at which the runner's invocation ends. */
    serve: (...args: Parameters<typeof send>) => world.until(send(...args)).then(() => world.nowMs - startMs),
    starts: () => world.delivered.map(({ atMs }) => atMs - startMs),
    successors: () => rig.sent().filter(({ channel }) => channel !== 'wake'),
    leases: () => rig.items('pace')[0]?.runners?.length ?? 0,
    rivalLease: (places = 1) => new Lease(rig.newEngine(), 'q', world.dice.id()).acquire(places),
    /** Has another process hold a seat for so long. */
    async occupy(forMs: number) {
      const [grant] = await rig.grant();
      await grant.seat.cover(world.nowMs + forMs, 0);
    },
  };
}
