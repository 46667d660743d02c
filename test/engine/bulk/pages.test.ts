import { describe, expect, it } from 'vitest';
import { LOG } from '../../sim/scenario';
import { callTo } from '../stall';
import { BULK, bulkParts, counts, LATER } from './support';

describe('a step of a bulk job', () => {
  it('goes past what does not match until its page is full, and no further', async () => {
    const s = bulkParts();
    for (const name of ['a', 'b', 'c-hit', 'd-hit', 'e-hit']) await s.put(name, LATER);
    const job = await s.start('pause', { search: 'hit' });
    expect(await job.step()).toMatchObject({ state: 'running', ...counts(2) });
    expect(await job.step()).toMatchObject({ state: 'done', ...counts(3) });
  });

  it.each([
    [24, 1],
    [25, 0],
  ])(
    'examines 25 tasks for each place in its page, so after %i misses it finds %i',
    async (misses, found) => {
      const s = bulkParts(1);
      await s.many('a', misses, LATER);
      await s.put('hit', LATER);
      const job = await s.start('pause', { search: 'hit' });
      expect(await job.step()).toMatchObject({ state: 'running', ...counts(found) });
    },
  );

  it('counts going on to another user as much work, and leaves the rest to the next step', async () => {
    const s = bulkParts(3);
    await s.ok('PUT', '/v1/users/a/tasks/miss', { target: LOG, ...LATER });
    await s.put('hit', LATER);
    const job = await s.start('pause', { search: 'hit' }, { path: '/v1/bulk' });
    expect([await job.step(), await job.step()]).toMatchObject([counts(0), counts(1)]);
  });

  it('reads 25 tasks at a time', async () => {
    const s = bulkParts(100);
    await s.many('t', 27, { ...LATER, tags: ['x'] });
    const job = await s.start('pause', { tag: 'x' }, { dryRun: true });
    expect(await s.wavesOf(callTo('get', /\|T#/), job.step)).toEqual([25, 2]);
  });

  it('changes eight tasks at a time', async () => {
    const s = bulkParts(100);
    await s.many('t', 10, LATER);
    const job = await s.start('pause', { prefix: 't' });
    expect(await s.wavesOf(callTo('put', /\|T#/), job.step)).toEqual([8, 2]);
  });

  it('writes only its counts in a dry run, and nothing once the job is done', async () => {
    const s = bulkParts();
    await s.put('t', LATER);
    const job = await s.start('pause', { prefix: 't' }, { dryRun: true });
    expect([await s.writesIn(job.step), await s.writesIn(job.step)]).toEqual([1, 0]);
  });

  it('is counted once though two executors take it at once', async () => {
    const s = bulkParts();
    await s.many('t', 3, LATER);
    const job = await s.start('pause', { prefix: 't' }, { dryRun: true });
    await s.world.until(Promise.all([job.beginStep(), job.beginStep()]));
    expect(await job.show()).toMatchObject(counts(2));
  });

  it.each(['pause', 'cancel', 'delete'])(
    'counts a %s by another executor, though that has left it nothing to find',
    async (action) => {
      const s = bulkParts();
      await s.put('t', LATER);
      const job = await s.start(action, { prefix: 't' });
      const [late, early] = [s.newEngine(), s.newEngine()];
      const { query } = late.store;
      const { put } = early.store;
      late.store.query = (...request) => s.world.clock.sleep(100).then(() => query(...request));
      early.store.put = async (row, revision) => {
        const hasWon = await put(row, revision);
        if (row.key.sk === 'T#t') await s.world.clock.sleep(1000);
        return hasWon;
      };
      await s.world.until(Promise.all([job.beginStep(late), job.beginStep(early)]));
      expect(await job.show()).toMatchObject({ state: 'done', ...counts(1) });
    },
  );

  it('does not pass off a bug as storage that is unavailable', async () => {
    const s = bulkParts();
    await s.put('t', LATER);
    const job = await s.start('pause', { prefix: 't' });
    const { put } = s.engine.store;
    s.engine.store.put = (row, revision) =>
      row.key.sk === 'T#t' ? Promise.reject(new TypeError('a bug')) : put(row, revision);
    await expect(s.world.until(job.beginStep(s.engine))).rejects.toThrow('a bug');
  });
});

it('a cancel answers at once if no page is under way', async () => {
  const s = bulkParts();
  const { id } = await s.start('pause', { prefix: 't' });
  const askedAtMs = s.world.nowMs;
  expect(await s.ok('POST', `${BULK}/${id}/cancel`)).toMatchObject({ state: 'cancelled' });
  expect(s.world.nowMs).toBe(askedAtMs);
});

it('a job covers a task that seems 250 ms newer, as the clock of its creator may be that far ahead', async () => {
  const s = bulkParts();
  for (const atMs of [250, 251])
    s.world.clock.after(atMs, () => s.world.send('PUT', s.path(`t-${atMs}`), { target: LOG, ...LATER }));
  await (await s.start('pause', { prefix: 't' })).step();
  expect([await s.get('t-250'), await s.get('t-251')]).toMatchObject([
    { state: 'paused' },
    { state: 'active' },
  ]);
});

it('a task remembers only the last three jobs that changed it', async () => {
  const s = bulkParts();
  await s.put('t', LATER);
  const ids = [];
  for (const action of ['pause', 'resume', 'pause', 'resume']) {
    const job = await s.start(action, { prefix: 't' });
    await job.step();
    ids.push(job.id);
    expect(s.stored('T#')[0].bulkJobs).toEqual(ids.slice(-3));
  }
});
