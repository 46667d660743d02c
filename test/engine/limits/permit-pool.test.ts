import { describe, expect, it } from 'vitest';
import { PermitPool } from '../../../lib/engine/limits/permits';
import { takeFairTurn } from '../../../lib/engine/limits/rate-state';
import { parts, queueWith } from '../parts';

describe('permits', () => {
  function pacing(rate: number) {
    const rig = parts();
    const queue = queueWith({ rate });
    const [pool, rival] = ['a', 'b'].map((owner) => new PermitPool(rig.newEngine(), owner));
    const available = async (of: PermitPool, demand = {}) => {
      await of.nextAtMs(queue);
      return of.available(queue, { count: 1, leadMs: 50, ...demand });
    };
    const last = () => rig.stored('P#')[0].lastPermitMs - rig.startMs;
    const drain = (of: PermitPool) => {
      const instants = [];
      for (let permit = of.take(); permit; permit = of.take()) instants.push(permit.atMs - rig.startMs);
      return instants;
    };
    return { ...rig, queue, pool, rival, available, last, drain };
  }

  it.each([
    [100, { count: 2 }, 2, 10],
    [100, { count: 99 }, 6, 50],
    [100, { sharers: ['a'] }, 6, 240],
    [100, { sharers: ['a', 'b'] }, 3, 490],
    [100, { sharers: ['a', 'b', 'c'] }, 2, 490],
    [5, { sharers: ['a'] }, 1, 200],
    [4, { sharers: ['a', 'b'] }, 1, 0],
  ])(
    'at %i a second for %j: %i can be used now, and the last is at %i ms',
    async (rate, demand, count, lastMs) => {
      const { pool, available, last } = pacing(rate);
      expect([await available(pool, demand), last()]).toEqual([count, lastMs]);
    },
  );

  it('of a block go to its owners in turn, each once, and none under another rate', async () => {
    const { queue, pool, rival, available, drain, runTo, startMs } = pacing(10);
    await available(pool, { sharers: ['a', 'b'] });
    expect(await rival.nextAtMs(queue)).toBe(startMs + 100);
    await rival.nextAtMs(queue);
    const [first, second] = [rival.take(), rival.take()];
    rival.putBack(second);
    rival.putBack(first);
    expect(drain(rival)).toEqual([100, 300]);
    await runTo(245);
    expect(await pool.nextAtMs(queue)).toBe(startMs + 200);
    await runTo(246);
    expect(await pool.nextAtMs(queue)).toBe(startMs + 400);
    expect(await pool.nextAtMs(queueWith({ rate: 1 }))).toBe(startMs + 1400);
  });

  it('are not taken from a block that was reserved under another rate', async () => {
    const { pool, rival, available, drain } = pacing(10);
    await available(pool, { sharers: ['a', 'b'] });
    await rival.nextAtMs(queueWith({ rate: 20 }));
    expect(drain(rival)).toEqual([]);
  });

  it('are reserved only when they are needed and near', async () => {
    const { pool, available, runTo, callsDuring, queue } = pacing(20);
    const ask = (count: number) => callsDuring(() => pool.available(queue, { count, leadMs: 50 }));
    await available(pool);
    expect(await ask(1)).toEqual([]);
    expect(await ask(3)).toHaveLength(2);
    await runTo(99);
    expect(await ask(3)).toEqual([]);
    await runTo(100);
    expect(await ask(3)).toHaveLength(2);
  });

  it("of a runner's next block are reserved in the background, before the last runs out", async () => {
    const { world, pool, available, runTo, last, queue, strike, events } = pacing(100);
    const demand = { count: 1, leadMs: 50, sharers: ['a'] };
    await available(pool, demand);
    world.latencyMs = () => 2;
    for (const [atMs, lastMs, isThrottled] of [
      [45, 240],
      [50, 240, true],
      [60, 490],
    ]) {
      await runTo(atMs);
      if (isThrottled) strike((call) => call.op === 'put', { throttle: true });
      expect(await pool.available(queue, demand)).toBeGreaterThan(0);
      await world.run(5);
      expect(last()).toBe(lastMs);
    }
    expect(events('deferred')).toMatchObject([{ doing: 'reserving permits' }]);
  });

  it.each([
    [1, 'in the pool', 0],
    [1, 'stale', 0],
    [1, 'used', 1000],
    [4, 'in the pool', 250],
  ])(
    'at %i a second, one that is %s and given back leaves a rival waiting %i ms',
    async (rate, state, waitMs) => {
      const { queue, pool, rival, available, runTo, startMs, writesIn } = pacing(rate);
      await available(pool);
      if (state === 'used') pool.take();
      if (state === 'stale') await runTo(100).then(() => pool.nextAtMs(queue));
      expect(await writesIn(() => pool.refund(queue))).toBe(waitMs ? 0 : 1);
      expect(await rival.nextAtMs(queue)).toBe(waitMs && startMs + waitMs);
      await available(rival);
      expect(await writesIn(() => pool.refund(queue))).toBe(0);
    },
  );

  it.each(['given back', 'renewed'])(
    "that are %s a second time do not take back a rival's for the same instant",
    async (how) => {
      const { queue, pool, rival, available, runTo, last } = pacing(1);
      await available(pool);
      pool.take();
      await runTo(1000);
      await available(pool);
      const permit = pool.take();
      const giveBack = () => {
        pool.putBack(permit);
        return pool.refund(queue);
      };
      await giveBack();
      await available(rival);
      expect(rival.take().atMs).toBe(permit.atMs);
      // This is what the store sees when the reply to the first was lost.
      if (how === 'given back') await giveBack();
      else expect(await pool.renew(queue, permit, { count: 1, leadMs: 50 }, 500)).toBeUndefined();
      expect(last()).toBe(1000);
    },
  );

  it('that went stale under a faster rate do not shorten the wait under a slower one', async () => {
    const { queue, pool, available, runTo, startMs } = pacing(1);
    await available(pool);
    pool.take();
    await runTo(1000);
    await available(pool);
    await runTo(1100);
    await pool.nextAtMs(queue);
    expect(await pool.nextAtMs(queueWith({ rate: 0.1 }))).toBeGreaterThanOrEqual(startMs + 10_000);
  });

  it.each([
    [false, 500, 700],
    [true, 500, undefined],
    [true, 1000, 2000],
  ])(
    'that went stale (a rival has the next: %s) are renewed within %i ms at %j',
    async (isFollowed, patienceMs, atMs) => {
      const { queue, pool, rival, available, runTo, startMs } = pacing(1);
      await available(pool);
      const stale = pool.take();
      await runTo(isFollowed ? 1000 : 700);
      if (isFollowed) await available(rival);
      const renewed = await pool.renew(queue, stale, { count: 1, leadMs: 50 }, patienceMs);
      expect([renewed && renewed.atMs - startMs, pool.take()]).toEqual([atMs, undefined]);
    },
  );

  it('that have been reserved are not available until they are near', async () => {
    const { pool, available, runTo } = pacing(5);
    await available(pool, { sharers: ['a'] });
    pool.take();
    const counts = [];
    for (const atMs of [149, 150]) counts.push(await runTo(atMs).then(() => available(pool)));
    expect(counts).toEqual([0, 1]);
  });

  it.each([
    [200, 200],
    [199, undefined],
  ])('are renewed from the pool, if its next begins within %i ms, at %j', async (patienceMs, atMs) => {
    const { queue, pool, available, startMs, callsDuring } = pacing(5);
    await available(pool, { sharers: ['a'] });
    const calls = await callsDuring(async () => {
      const renewed = await pool.renew(queue, pool.take(), { count: 1, leadMs: 50 }, patienceMs);
      expect(renewed && renewed.atMs - startMs).toBe(atMs);
    });
    // Otherwise it tries twice to reserve one.
    expect(calls).toHaveLength(atMs ? 0 : 2);
  });

  it('that went stale are taken back by the latest, in whatever order they are traded', async () => {
    const { queue, pool, available, runTo, startMs } = pacing(1);
    const trade = (permit) => pool.renew(queue, permit, { count: 1, leadMs: 50 }, 500);
    await available(pool);
    const earlier = pool.take();
    await runTo(1000);
    await available(pool);
    await runTo(1100);
    await pool.nextAtMs(queue);
    expect((await trade(earlier)).atMs).toBe(startMs + 1100);
  });

  it('that went stale are not given back once their place has been used', async () => {
    const { queue, pool, available, runTo, callsDuring } = pacing(1);
    await available(pool);
    await runTo(100);
    await available(pool);
    pool.take();
    expect(await callsDuring(() => pool.refund(queue))).toEqual([]);
  });
});

it('gives the fair turn of each window to one process', async () => {
  const { engine, newEngine, runTo, callsDuring } = parts();
  const queue = queueWith({ fairnessWindowMs: 1000 });
  const both = () => Promise.all([engine, newEngine()].map((one) => takeFairTurn(one, queue)));
  expect(
    await callsDuring(async () => expect(await takeFairTurn(engine, queueWith({}))).toBe(false)),
  ).toEqual([]);
  expect((await both()).sort()).toEqual([false, true]);
  expect(await callsDuring(() => takeFairTurn(engine, queue))).toEqual([]);
  await runTo(999);
  expect(await both()).toEqual([false, false]);
  await runTo(1000);
  expect((await both()).sort()).toEqual([false, true]);
});
