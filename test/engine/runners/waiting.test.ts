import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Dispatcher } from '../../../lib/engine/dispatch/dispatcher';
import { serveQueue } from '../../../lib/engine/runners/serve-queue';
import { isClaim, MINUTE, SECOND } from '../../sim/scenario';
import { alone, keyOf } from './support';

describe('a runner sleeps', () => {
  /** How often the process goes to sleep between two times. */
  async function sleepsBetween(s, fromMs: number, toMs: number) {
    await s.runTo(fromMs);
    const sleep = vi.spyOn(s.engine.clock, 'sleep');
    await s.runTo(toMs);
    return sleep.mock.calls.length;
  }

  it.each([
    ['has nothing to do', { concurrency: 5 }, 1, {}],
    [
      'waits for its seat, and has looked once more for a run that it was told of',
      { concurrency: 1 },
      2,
      { runs: [keyOf('t-0')] },
    ],
    ['has left', { rate: 5 }, 1, {}],
  ])('through its call if it %s', async (_when, limits, count, message) => {
    const s = await alone(limits, count, { afterMs: MINUTE });
    s.send(message);
    expect([await sleepsBetween(s, 3100, 4900), s.starts()]).toEqual([0, [0]]);
  });

  it('for a millisecond after each round in which rivals left it nothing', async () => {
    const s = await alone({ concurrency: 1 }, 1);
    const grant = vi.spyOn(Dispatcher.prototype, 'grant').mockResolvedValueOnce([]).mockResolvedValueOnce([]);
    onTestFinished(() => grant.mockRestore());
    await s.serve();
    expect(s.starts()).toEqual([2]);
  });

  it('between looks, and reads no backlog, while it has as many claims under way as it may', async () => {
    const s = await alone({ concurrency: 99 }, 33);
    s.world.mishap = (call) => (isClaim(call) ? { delayMs: 5000 } : undefined);
    s.send();
    await s.runTo(10);
    expect(await s.queriesIn(async () => expect(await sleepsBetween(s, 10, 450)).toBe(2))).toBe(0);
  });
});

describe('a runner with a lease', () => {
  it.each([
    [1600, [0, 0, 1600]],
    [2500, [0, 0]],
  ])('waits for a run at %i ms only if that is near when its lease would end', async (dueMs, starts) => {
    const s = await alone({ concurrency: 5 }, 2);
    await s.put('later', { queue: 'q', schedule: { after: `${dueMs}ms` } });
    await s.serve();
    expect(s.starts()).toEqual(starts);
  });

  it('goes on looking for 300 ms after it has given that up, for runs that others have left to it', async () => {
    const s = await alone({ concurrency: 5 }, 2);
    const serving = s.send();
    await s.runTo(599);
    s.world.indexLagMs = () => 300;
    await s.put('left', { queue: 'q' });
    await s.world.until(serving);
    expect(s.times('left')).toEqual([1000]);
  });

  it('stays, however little it has to do, if it was the first', async () => {
    const s = await alone({ rate: 1 }, 5);
    await s.serve();
    expect(s.starts()).toHaveLength(5);
  });

  it('makes way once messages for other runners have waited for two terms', async () => {
    const s = await alone({ rate: 1 }, 9);
    s.world.messenger.backlog = async (channel) => Number(channel === 'paced');
    expect(await s.serve()).toSatisfy((ms: number) => ms >= 4 * SECOND && ms < 6 * SECOND);
    expect(s.successors()).toMatchObject([{ more: true, places: 1 }]);
  });
});

it('sends for no second look at unlisted runs once the time for that has passed', async () => {
  const s = await alone({ rate: 1 }, 4);
  await s.serve({ more: true });
  expect([s.starts().length, s.successors()]).toEqual([4, []]);
});

it.each([{ isClosing: true }, { attempts: 500 }])(
  'starts nothing in an invocation with %j, which then takes no more work, and hands over',
  async (state) => {
    const s = await alone({ concurrency: 1 }, 1);
    const invocation = { startedAtMs: s.startMs, targets: s.targets, ...state };
    const message = { kind: 'runner', queue: 'q', atMs: s.startMs };
    await s.world.until(serveQueue(s.engine, message, invocation));
    expect([s.starts(), s.successors(), invocation.isClosing]).toMatchObject([[], [{ more: true }], true]);
  },
);

it.each([{ concurrency: 1 }, { perGroup: { concurrency: 1 } }])(
  'under %j looks again itself, and sends for nobody, if its call frees a seat during a look',
  async (limits) => {
    const s = await alone(limits, 1, { afterMs: 105 });
    const serving = s.send();
    await s.runTo(100);
    const hasLooked = s.strike((call) => call.op === 'query', { delayMs: 10 });
    await s.send();
    await s.world.until(serving);
    expect([hasLooked(), s.successors()]).toEqual([true, []]);
  },
);

it('sends for the runner of a far permit without waiting for its call, which holds no seat', async () => {
  const s = await alone({ rate: 0.1 }, 2, { afterMs: 20 * SECOND });
  s.send();
  await s.runTo(SECOND);
  expect(s.successors()).toMatchObject([{ at: expect.closeTo(10 * SECOND, -3) }]);
});

it('announces a seat that its call frees while it hands over', async () => {
  const s = await alone({ concurrency: 5 }, 1, { afterMs: 5 });
  await s.put('long', { queue: 'q', timeout: '2m', priority: 'low' });
  s.sent();
  s.strike((call) => call.channel === 'long', { delayMs: 10 });
  await s.serve();
  expect([s.successors().map(({ at }) => at), s.items('seat')]).toEqual([[0, 10], []]);
});
