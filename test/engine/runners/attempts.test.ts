import { expect, it, vi } from 'vitest';
import { Unavailable } from '../../../lib/engine/ports';
import { Attempts } from '../../../lib/engine/runners/attempts';
import { executor } from '../dispatch/support';

/** A runner's attempts at `count` runs, whose calls take 300 ms to prepare and 1 s to answer. */
async function attempting(count: number, othersUnderWay = 0) {
  const rig = executor();
  const { world, engine, targets } = rig;
  await rig.queue('q', { concurrency: 99 });
  await rig.many('t', count, { queue: 'q' });
  world.respond = () => ({ afterMs: 1000 });
  const { prepare } = targets;
  targets.prepare = (...args) => world.clock.sleep(300).then(() => prepare(...args));
  const onRoom = vi.fn();
  const attempts = new Attempts(
    engine,
    { startedAtMs: world.nowMs, targets, attempts: othersUnderWay },
    onRoom,
  );
  const begin = async (wanted: number) => {
    while (attempts.begun < wanted)
      for (const grant of await rig.grant(wanted - attempts.begun)) attempts.begin(grant);
  };
  rig.sent();
  return { ...rig, attempts, begin, onRoom };
}

it('knows for how long its oldest claim and its oldest attempt have been under way', async () => {
  const { attempts, begin, runTo, startMs } = await attempting(2);
  await begin(1);
  await runTo(100);
  await begin(2);
  const seen = [];
  for (const atMs of [200, 350, 500, 1350, 1500]) {
    await runTo(atMs);
    seen.push([attempts.longestClaimMs, attempts.oldestMs, attempts.count]);
  }
  expect(seen).toEqual([
    [200, 200, 2],
    [250, 350, 2],
    [0, 500, 2],
    [0, 1250, 1],
    [0, 0, 0],
  ]);
  expect(attempts.lastBegunAtMs).toBe(startMs + 100);
});

it.each([
  [31, 1, 0],
  [32, 0, 1],
])(
  'with %i claims under way has room for %i more, and wakes its runner %i times as they land',
  async (count, room, wakes) => {
    const { attempts, begin, runTo, onRoom } = await attempting(count);
    await begin(count);
    expect(attempts.room).toBe(room);
    await runTo(500);
    expect([attempts.room, onRoom.mock.calls.length]).toEqual([32, wakes]);
  },
);

it('sends for a runner 2 s after an attempt that could not be made, and has its room back', async () => {
  const { attempts, begin, targets, runTo, sent, onRoom } = await attempting(1);
  targets.prepare = () => Promise.reject(new Unavailable('throttled'));
  await begin(1);
  // It is tried four times, within 1.5 s.
  await runTo(1500);
  expect(sent()).toMatchObject([{ queue: 'q', at: 3500 }]);
  expect([attempts.room, attempts.count, onRoom.mock.calls.length]).toEqual([32, 0, 1]);
});

it("counts its attempts against its invocation's 500, until they end", async () => {
  const { attempts, begin, runTo } = await attempting(2, 498);
  const seen = [];
  for (const step of [() => begin(1), () => begin(2), () => runTo(1500)]) {
    await step();
    seen.push([attempts.room, attempts.isFull]);
  }
  expect(seen).toEqual([
    [1, false],
    [0, true],
    [2, false],
  ]);
});
