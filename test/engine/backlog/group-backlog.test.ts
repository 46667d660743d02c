import { describe, expect, it } from 'vitest';
import { readGroupBacklog } from '../../../lib/engine/backlog/group-backlog';
import { readGroup, updateGroup } from '../../../lib/engine/limits/groups';
import { taskKey } from '../../../lib/engine/storage/keys';
import { freshQueue } from '../../../lib/engine/storage/queue-settings';
import { NewerFormat } from '../../../lib/engine/storage/rows';
import { reviewItem } from '../../../lib/engine/transitions/transact';
import { LOG, MINUTE } from '../../sim/scenario';
import { parts } from '../parts';
import { damage } from '../stall';
import { chain } from '../story';

const ORDERED = { perGroup: { ordered: true } };

/** The group `u` has the runs `t0`, `t1` and so on, which fell due in that order, a millisecond apart. */
async function backlog(settings: object, definitions: object[]) {
  const rig = parts();
  const { engine, world, startMs } = rig;
  await rig.queue('q', { perGroup: {}, ...settings });
  const dueAtMs = (index: number) => startMs - 1000 + index;
  const tasks = definitions.map((more, index) => ({
    ...{ name: `t${index}`, target: LOG, queue: 'q', schedule: { at: dueAtMs(index) } },
    ...more,
  }));
  await rig.ok('POST', '/v1/users/u/batch', { tasks });
  const queue = await freshQueue(engine, 'q');
  async function read(count: number, more = {}) {
    const query = { count, oldestFirst: false, claiming: new Set(), ...more };
    const found = await readGroupBacklog(engine, queue, await readGroup(engine, queue, 'u'), query);
    return { ...found, names: found.runs.map(({ view: { item } }) => item.run.step ?? item.name).join(' ') };
  }
  return {
    ...rig,
    dueAtMs,
    read,
    entryRows: () => world.store.rows().filter(({ key }) => key.pk.startsWith('E#')),
    /** Makes requests whose entries stay behind. */
    async leavingEntries(work: () => Promise<unknown>) {
      world.mishap = (call) => (call.op === 'delete' ? { throttle: true } : undefined);
      await work();
      world.mishap = () => undefined;
    },
  };
}

const plain = (count: number) => Array(count).fill({});

describe("reading a group's backlog", () => {
  const MIXED = [{ priority: 'low' }, {}, { priority: 'high' }, { schedule: { after: '1m' } }];

  it.each([
    [{}, false, 't2 t1 t0'],
    [{}, true, 't0 t2 t1'],
    [{ order: 'earliest' }, false, 't0 t1 t2'],
    [{ order: 'latest' }, false, 't2 t1 t0'],
    [{ order: 'latest', ...ORDERED }, false, 't0 t1 t2'],
  ])(
    'under %j (oldest first: %s) gives %s, and when the next is due',
    async (settings, oldestFirst, names) => {
      const s = await backlog(settings, MIXED);
      expect(await s.read(9, { oldestFirst })).toMatchObject({ names, restDueAtMs: s.startMs + MINUTE });
    },
  );

  it.each([
    [1, 't0', 1],
    [2, 't0 t1', 2],
  ])(
    'for %i runs reads one page and only those runs, and says when the rest fell due',
    async (count, names, next) => {
      const s = await backlog({}, plain(4));
      const found = { names, restDueAtMs: s.dueAtMs(next), hasClaimsUnderWay: false, isIncomplete: false };
      const calls = await s.callsDuring(async () => expect(await s.read(count)).toMatchObject(found));
      const ops = calls
        .filter(({ op, key }) => op === 'query' || key.pk.startsWith('T#'))
        .map(({ op }) => op);
      expect(ops).toEqual(['query', ...Array(count).fill('get')]);
    },
  );

  it('reads one page when nothing is due, and one for each partition once the group is spread', async () => {
    const s = await backlog({}, [{ schedule: { after: '1m' } }]);
    expect(await s.queriesIn(() => s.read(1))).toBe(1);
    await updateGroup(s.engine, { queue: 'q', name: 'u' }, (group) => ({ ...group, spread: true }));
    expect(await s.queriesIn(() => s.read(1))).toBe(8);
  });

  it('gets past more than a page of runs that are being claimed, and reads the end only for the latest', async () => {
    const s = await backlog({}, plain(19));
    expect(await s.queriesIn(() => s.read(1))).toBe(2);
    const claiming = new Set((await s.read(17)).runs.map(({ sortKey }) => sortKey));
    expect(await s.read(1, { claiming })).toMatchObject({ names: 't17', hasClaimsUnderWay: true });
  });
});

describe('an entry whose run has left', () => {
  it.each([
    [{}, 'cancel', 't1', 1],
    [ORDERED, 'cancel', 't1', 1],
    [{}, 'reschedule', 't1', 1],
    // Its new entry, which has not been read, might stand before the next run.
    [ORDERED, 'reschedule', 't1 t2', 2],
  ])(
    'under %j, by a %s, is passed over for %s, in %i readings',
    async (settings, action, names, readings) => {
      const s = await backlog(settings, plain(3));
      await s.leavingEntries(() => s.post('t0', action, action === 'cancel' ? undefined : { after: '1m' }));
      expect(await s.queriesIn(async () => expect((await s.read(2)).names).toBe(names))).toBe(readings);
    },
  );

  it('counts as due if three readings find only such entries, so that the group is read again', async () => {
    const s = await backlog({}, plain(37));
    await s.leavingEntries(async () => {
      for (let index = 0; index < 36; index++) await s.post(`t${index}`, 'cancel');
    });
    expect(await s.read(1)).toMatchObject({ names: '', restDueAtMs: s.dueAtMs(9) });
    expect((await s.read(1)).names).toBe('t36');
  });
});

it.each([
  ['run', /T#t0$/],
  ['own item', /^E#/],
])('deletes an entry whose %s is damaged, and goes on to the next', async (_what, key) => {
  const s = await backlog(ORDERED, plain(2));
  damage(s, key);
  expect([(await s.read(2)).names, s.entryRows().length]).toEqual(['t1', 1]);
});

it('lists the run of a damaged entry again once its task is paused and resumed', async () => {
  const s = await backlog(ORDERED, plain(2));
  damage(s, /^E#/);
  await s.read(2);
  await s.post('t0', 'pause');
  await s.post('t0', 'resume');
  expect((await s.read(2)).names).toBe('t0 t1');
});

it('leaves an entry that newer code wrote as it is', async () => {
  const s = await backlog({}, plain(1));
  const newer = { ...s.entryRows()[0], format: 99 };
  s.world.store.write(newer.key, newer);
  await expect(s.read(1)).rejects.toThrow(NewerFormat);
  expect(s.entryRows()).toEqual([newer]);
});

describe('an entry whose run is still being stored', () => {
  /** The entry of `early` is stored, and its task follows after `delayMs`. */
  async function awaited(settings: object, delayMs: number) {
    const s = await backlog(settings, plain(1));
    s.strike((call) => call.op === 'put' && call.key.sk === 'T#early', { delayMs });
    s.world.send('PUT', s.path('early'), { target: LOG, queue: 'q', schedule: { at: s.dueAtMs(-1) } });
    return s;
  }

  it.each([
    [{}, 't0'],
    [ORDERED, ''],
  ])('under %j lets "%s" start', async (settings, names) => {
    const s = await awaited(settings, 5000);
    await s.world.run(2999);
    expect(await s.read(2)).toMatchObject({ names, isIncomplete: true });
  });

  it('is given up after 3 s, and its writer is barred for as long as a function can live', async () => {
    const s = await awaited(ORDERED, 5000);
    await s.world.run(3000);
    expect(await s.read(2)).toMatchObject({ names: 't0', isIncomplete: false });
    const [{ expiresAtMs }] = s.stored('T#').filter(({ type }) => type === 'tombstone');
    expect(expiresAtMs).toBeGreaterThanOrEqual(s.world.nowMs + 15 * MINUTE);
  });

  it('is kept if its run lands just before it is given up', async () => {
    const s = await awaited(ORDERED, 3005);
    await s.world.run(3000);
    s.strike((call) => call.op === 'put' && call.row.data.includes('tombstone'), { delayMs: 10 });
    expect(await s.world.until(s.read(1))).toMatchObject({ names: '', isIncomplete: true });
    expect((await s.read(1)).names).toBe('early');
  });
});

it("stores a chain's first step, in an ordered group, if whoever began the chain has not within 3 s", async () => {
  const s = await backlog(ORDERED, plain(1));
  await s.put('chain', { ...chain({ first: {} }), queue: 'q', schedule: { at: s.iso(1000) } });
  await s.post('t0', 'reschedule', { at: s.iso(1001) });
  await s.runTo(1000);
  await reviewItem(s.engine, taskKey({ user: 'u', name: 'chain' }));
  for (const atMs of [3999, 3999, 4000]) {
    await s.runTo(atMs);
    expect(await s.read(2)).toMatchObject({ names: '', isIncomplete: true });
  }
  expect((await s.read(2)).names).toBe('first t0');
});
