import { describe, expect, it } from 'vitest';
import { pauseGroup, resumeGroup, wakeGroup } from '../../../lib/core/queues/group';
import { GroupGrant } from '../../../lib/engine/limits/group-seat';
import {
  decideOnGroup,
  updateGroup,
  updateGroupAndServe,
  wasHalted,
} from '../../../lib/engine/limits/groups';
import { freeSeats, moveSeatLeases } from '../../../lib/engine/limits/held-seats';
import { update } from '../../../lib/engine/storage/item-store';
import { queueKey } from '../../../lib/engine/storage/keys';
import { parts } from '../parts';

const G = { queue: 'q', name: 'g' };

async function grouped(settings: object = { perGroup: {} }) {
  const rig = parts();
  await rig.queue('q', settings);
  rig.sent();
  return {
    ...rig,
    set: (fields: object, engine = rig.engine) =>
      updateGroup(engine, G, (group) => ({ ...group, ...fields })),
    group: () => rig.stored('G#')[0],
  };
}

describe('changes to a group', () => {
  const count = (group) => ({
    group: { ...group, dueAtMs: 1, changes: group.changes + 1 },
    result: group.changes,
  });

  it('that are asked for during a write share the next, and each gets its own result', async () => {
    const { world, engine, writesIn } = await grouped();
    world.latencyMs = () => 10;
    const asked = [];
    const writes = await writesIn(async () => {
      for (const pauseMs of [5, 5, 25, 0, 100]) {
        asked.push(decideOnGroup(engine, G, count));
        await world.run(pauseMs);
      }
    });
    expect([writes, (await Promise.all(asked)).map(({ result }) => result)]).toEqual([3, [0, 1, 2, 3, 4]]);
  });

  it('go on after a write that has failed', async () => {
    const { world, engine, strike } = await grouped();
    strike((call) => call.op === 'put', { throttle: true, delayMs: 10 });
    const first = decideOnGroup(engine, G, count).catch(({ message }) => message);
    await world.run(5);
    const both = Promise.all([first, decideOnGroup(engine, G, count)]);
    expect(await world.until(both)).toMatchObject(['throttled', { result: 0 }]);
  });

  it('store nothing for a group that does not exist, if they change nothing', async () => {
    const { set, writesIn } = await grouped();
    expect(await writesIn(() => set({}))).toBe(0);
  });

  it.each([
    ['cached', 'it was last written under those', { perGroup: {} }, false],
    ['stored', 'it has been written under newer ones than the cached', { perGroup: {} }, true],
    ['stored', 'the cached ones have no groups', {}, false],
  ])('go by the %s settings when %s', async (source, _when, cached, isWritten) => {
    const { engine, newEngine, set } = await grouped(cached);
    await set({ dueAtMs: 1 });
    await update(newEngine(), queueKey('q'), (queue) => ({
      ...queue,
      groupedSinceMs: (queue.groupedSinceMs ?? 0) + 1,
      rules: { ...queue.rules, perGroup: { concurrency: 7, perMs: 1000 } },
    }));
    if (isWritten) await set({ dueAtMs: 2 }, newEngine());
    const { result } = await decideOnGroup(engine, G, (group, queue) => ({
      group,
      result: queue.rules.perGroup,
    }));
    expect(result?.concurrency === 7 ? 'stored' : 'cached').toBe(source);
  });

  it('tell their process whether the group is paused or held', async () => {
    const { engine, set, startMs } = await grouped();
    const halted = [];
    for (const change of [pauseGroup, resumeGroup])
      halted.push(await updateGroup(engine, G, change).then(() => wasHalted(engine, G)));
    for (const heldUntilMs of [startMs + 1, startMs])
      halted.push(await set({ heldUntilMs }).then(() => wasHalted(engine, G)));
    expect(halted).toEqual([true, false, true, false]);
  });

  it.each([
    ['push', 240_000, [{ queue: 'q', at: 240_000, more: true }]],
    ['push', 240_001, []],
    ['pull', 0, []],
  ])(
    'that make it ready, in a %s queue, in %i ms send for the runners %j',
    async (delivery, inMs, runners) => {
      const { engine, sent, startMs } = await grouped({ delivery, perGroup: {} });
      for (const _ of [1, 2]) {
        await updateGroupAndServe(engine, G, (group) => wakeGroup(group, startMs + inMs));
        expect(sent()).toMatchObject(runners);
      }
      expect(engine.entered.get('q')).toBe(2);
    },
  );
});

describe("a run's seat and permit in its group", () => {
  /** At one a second, the seat lasts for 5 s, and the permit is for the story's start. */
  async function holding() {
    const rig = await grouped({ perGroup: { rate: 1 } });
    const { engine, startMs } = rig;
    const [seat, other] = ['mine', 'other'].map((holder) => ({ holder, untilMs: startMs + 5000 }));
    await rig.set({ seats: [seat, other], lastPermitMs: startMs });
    const written = [];
    const grant = new GroupGrant(engine, G, seat, { fromMs: 0, atMs: startMs }, (group) =>
      written.push(group),
    );
    return {
      ...rig,
      grant,
      written,
      seatEnds: () => rig.group().seats.map(({ untilMs }) => untilMs - startMs),
    };
  }

  it('are lengthened alone, only when they must be, and not once the seat has lapsed', async () => {
    const { grant, startMs, callsDuring, seatEnds, runTo } = await holding();
    const cover = async (untilMs: number) =>
      (await callsDuring(async () => expect(await grant.cover(startMs + untilMs)).toBe(true))).map(
        ({ op }) => op,
      );
    expect([await cover(5000), await cover(6000), await cover(6000), seatEnds()]).toEqual([
      [],
      ['get', 'put'],
      [],
      [6000, 5000],
    ]);
    await runTo(6000);
    expect([await grant.cover(startMs + 9000), seatEnds()]).toEqual([false, [6000, 5000]]);
  });

  it('permit nothing once this process has paused the group', async () => {
    const { grant, set } = await holding();
    await set({ pausedBy: 'failures' });
    expect(grant.permit).toEqual({ fromMs: 0, atMs: 0 });
  });

  it.each([
    ['nothing in the way', () => ({}), 1500],
    ['a hold that has just ended', (nowMs) => ({ heldUntilMs: nowMs }), 1500],
    ['a permit that is just near enough', (nowMs) => ({ lastPermitMs: nowMs - 500 }), 2000],
    ['a permit that is too far off', (nowMs) => ({ lastPermitMs: nowMs - 499 }), undefined],
    ['a hold', (nowMs) => ({ heldUntilMs: nowMs + 1 }), undefined],
    ['a pause', () => ({ pausedBy: 'request' }), undefined],
  ])('with %s, are renewed or not', async (_what, fieldsAt, atMs) => {
    const { grant, set, group, written, newEngine, runTo, startMs } = await holding();
    await runTo(1500);
    const before = await set(fieldsAt(startMs + 1500), newEngine());
    expect(await grant.renewPermit(50, 500)).toBe(atMs !== undefined);
    expect([group().lastPermitMs, written.length]).toEqual([atMs ? startMs + atMs : before.lastPermitMs, 1]);
  });

  it.each([
    [undefined, { dueAtMs: 0 }],
    [{}, { lastPermitMs: 0 }],
  ])('given back after the call %j leave the group with %j', async (call, instants) => {
    const { grant, group, written, seatEnds, startMs } = await holding();
    await grant.release(call);
    const { dueAtMs, lastPermitMs } = group();
    expect({
      dueAtMs: dueAtMs && dueAtMs - startMs,
      lastPermitMs: lastPermitMs && lastPermitMs - startMs,
    }).toEqual(instants);
    expect([seatEnds(), written.length]).toEqual([[5000], 1]);
  });

  it("given back again, as after a lost reply, do not take back another run's permit for the same instant", async () => {
    const { grant, group, set, startMs } = await holding();
    await grant.release();
    await set({ lastPermitMs: startMs });
    await grant.release();
    expect(group().lastPermitMs).toBe(startMs);
  });

  it('are left to lapse if they cannot be given back', async () => {
    const { world, grant, written, events } = await holding();
    world.mishap = () => ({ throttle: true });
    await world.until(grant.release());
    expect([written, events('deferred')[0].doing]).toEqual([[], "freeing a group's seat"]);
  });

  it("of a pull worker are moved only while they are all the worker's, and are freed with its outcome", async () => {
    const { engine, seatEnds, group } = await holding();
    const held = { queue: 'q', group: { name: 'g', holder: 'mine' } };
    const later = (ms: number) => ms + 1;
    expect([await moveSeatLeases(engine, held, later), seatEnds()]).toEqual([true, [5001, 5000]]);
    expect(await moveSeatLeases(engine, { ...held, seat: { index: 0, holder: 'gone' } }, later)).toBe(false);
    await freeSeats(engine, held, { kind: 'failed', error: {} });
    expect([await moveSeatLeases(engine, held, later), seatEnds(), group().failures]).toEqual([
      false,
      [5000],
      1,
    ]);
  });
});
