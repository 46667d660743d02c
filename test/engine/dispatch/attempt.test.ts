import { describe, expect, it } from 'vitest';
import { attemptRun } from '../../../lib/engine/dispatch/attempt';
import { callPreparer } from '../../../lib/engine/dispatch/call';
import { claimRun } from '../../../lib/engine/dispatch/claims';
import { Unavailable } from '../../../lib/engine/ports';
import { Unreadable } from '../../../lib/engine/storage/shapes';
import { isClaim, runWritten } from '../../sim/scenario';
import { NO_RETRY } from '../story';
import { executor } from './support';

/** The run of the task `t` has just been given its turn. */
async function granted(limits: object, definition = {}) {
  const rig = executor();
  await rig.queue('q', limits);
  await rig.put('t', { queue: 'q', ...NO_RETRY, ...definition });
  const [turn] = await rig.grant();
  return {
    ...rig,
    turn,
    make: (listeners = {}) => rig.world.until(rig.attemptTurn(turn, listeners)),
    isOffered: async () => (await rig.grant()).length > 0,
    attemptsUsed: async () => (await rig.lastRun('t')).attempts.length,
  };
}

const isOutcome = (call) => runWritten(call)?.attempts[0]?.outcome;

describe('a claim', () => {
  it.each([{ loseReply: true }, { repeatAfterMs: 10 }, { throttle: true }])(
    'leads to one call despite %j',
    async (mishap) => {
      const s = await granted({ concurrency: 1 });
      s.strike(isClaim, mishap);
      await s.make();
      expect([s.calls('t').length, await s.states('t')]).toEqual([1, ['succeeded']]);
    },
  );

  it('has a lease that counts from when its call was ready', async () => {
    const s = await granted({ concurrency: 1 }, { timeout: '1s' });
    const prepare = () => s.world.clock.sleep(2000).then(() => 'ready');
    const { held } = await s.world.until(claimRun(s.engine, s.turn.view, { grant: s.turn, prepare }));
    expect([held.prepared, held.claim.leaseUntilMs - s.startMs]).toEqual(['ready', 9000]);
  });

  it('is not made if its claimant gives the run up, which is then offered again', async () => {
    const s = await granted({ concurrency: 2 });
    const claimed = await claimRun(s.engine, s.turn.view, { grant: s.turn, prepare: async () => undefined });
    expect([claimed, await s.attemptsUsed(), await s.isOffered()]).toEqual([{}, 0, true]);
  });

  it('is not made if the call cannot be prepared, and the run is not offered again at once', async () => {
    const s = await granted({ concurrency: 1 });
    s.targets.prepare = () => Promise.reject(new Error('no process'));
    await expect(s.make()).rejects.toThrow('no process');
    expect([await s.attemptsUsed(), await s.isOffered(), s.dispatcher.seats.inUse]).toEqual([0, false, 0]);
    await s.runTo(1500);
    expect(await s.isOffered()).toBe(true);
  });

  it.each([
    ['its limits have changed', (s) => s.queue('q', { concurrency: 2 }), true],
    ['the run has been moved', (s) => s.post('t', 'reschedule', { after: '1h' }), false],
    ['the run has been cancelled', (s) => s.post('t', 'cancel'), false],
    ['the task has been deleted', (s) => s.ok('DELETE', s.path('t')), false],
  ])('is refused once %s', async (_when, change, isOffered) => {
    const s = await granted({ concurrency: 1 });
    await change(s);
    await s.runTo(500);
    await s.make();
    expect([s.calls('t'), await s.isOffered()]).toEqual([[], isOffered]);
  });

  it('that finds its run expired reports that', async () => {
    const s = await granted({ concurrency: 1, expireAfter: '1s' });
    await s.runTo(1000);
    await s.make();
    expect([s.calls('t'), s.events('unscheduled')]).toMatchObject([[], [{ reason: 'expired' }]]);
  });

  it('is refused, without a turn, once the queue has limits', async () => {
    const s = executor();
    await s.queue('q', {});
    await s.put('t', { queue: 'q' });
    await s.queue('q', { concurrency: 1 });
    await s.world.until(s.attempt('t'));
    expect([s.calls('t'), await s.states('t')]).toEqual([[], ['waiting']]);
  });

  it('is not made if a rival has taken its seat', async () => {
    const s = await granted({ concurrency: 1 });
    s.turn.seat.cover = async () => false;
    await s.make();
    expect([s.calls('t'), await s.attemptsUsed(), await s.isOffered()]).toEqual([[], 0, true]);
  });

  it('is not made if what the call needs is damaged, and the run is set aside', async () => {
    const s = await granted({ concurrency: 1 });
    const prepare = () => Promise.reject(new Unreadable('its data is not JSON'));
    await expect(claimRun(s.engine, s.turn.view, { grant: s.turn, prepare })).rejects.toThrow(Unreadable);
    expect(s.events('set-aside')).toMatchObject([{ reason: 'what its call needs is unreadable' }]);
  });

  it('is not made if the run is cancelled while its call is prepared', async () => {
    const s = await granted({ concurrency: 1 });
    const prepare = async () => {
      await s.world.send('POST', `${s.path('t')}/cancel`);
      return 'ready';
    };
    const { held } = await s.world.until(claimRun(s.engine, s.turn.view, { grant: s.turn, prepare }));
    expect([held, await s.states('t')]).toEqual([undefined, ['cancelled']]);
  });
});

it('makes no call under a claim whose lease ended before it was written', async () => {
  const s = await granted({ concurrency: 1 }, { timeout: '1s' });
  s.strike((call) => call.op === 'put' && call.key.pk === 'C#q', { freezeMs: 8000 });
  const claimant = { grant: s.turn, prepare: async () => 'ready' };
  expect((await s.world.until(claimRun(s.engine, s.turn.view, claimant))).held).toBeUndefined();
});

describe('a claimed run', () => {
  it.each([
    [4000, 1],
    [4001, 0],
  ])(
    'whose executor freezes for %i ms is called %i times, since its lease must outlast its timeout by 2 s',
    async (freezeMs, calls) => {
      const s = await granted({ concurrency: 1 });
      s.strike(isClaim, { freezeMs });
      await s.make();
      expect([s.calls('t').length, await s.attemptsUsed()]).toEqual([calls, calls]);
    },
  );

  it('is called when its permit begins, which is reported with its lateness, and uses the permit up', async () => {
    const s = await granted({ rate: 20 });
    await s.put('next', { queue: 'q' });
    await s.make();
    await s.runTo(20);
    await s.dispatcher.hint(s.turn.queue, [(await s.view('next')).key]);
    await s.world.until(s.attemptTurn((await s.grant())[0]));
    expect(s.events('started')).toMatchObject([
      { task: 't', attempt: 1, latenessMs: 0 },
      { task: 'next', attempt: 1, latenessMs: 60 },
    ]);
  });
});

describe('the last check before a call', () => {
  it('sees that the task of a run with an item of its own has been paused', async () => {
    const s = executor();
    await s.queue('q', { concurrency: 1 });
    await s.put('t', { queue: 'q', schedule: { every: '1h', startAt: s.iso(1000) } });
    await s.runTo(1000);
    s.strike(isClaim, { freezeMs: 100 });
    const attempt = s.attemptTurn((await s.grant())[0]);
    await s.runTo(1001);
    await s.post('t', 'pause');
    await s.world.until(attempt);
    expect(s.calls('t')).toEqual([]);
  });

  it('sees a pause that came just before the run was queued, however fresh the cached settings are', async () => {
    const s = await granted({ concurrency: 1 });
    await s.onQueue('q', 'pause');
    await s.make();
    expect([s.calls('t'), await s.attemptsUsed()]).toEqual([[], 0]);
  });

  it('reads nothing for a run that has waited in its own task', async () => {
    const s = executor();
    await s.queue('q', { concurrency: 1 });
    await s.put('t', { queue: 'q' });
    await s.runTo(1000);
    const [turn] = await s.grant();
    const calls = await s.callsDuring(() => s.world.until(s.attemptTurn(turn)));
    expect([calls.filter(({ op }) => op === 'get'), s.calls('t').length]).toEqual([[], 1]);
  });

  it.each([
    ['a purge', (s) => s.onQueue('q', 'purge')],
    ['an erasure', (s) => s.ok('DELETE', '/v1/users/u')],
    ['new limits', (s) => s.queue('q', { rate: 1 })],
  ])('sees %s that was acknowledged while the claim was on its way', async (_what, request) => {
    const s = executor();
    await s.queue('q', {});
    await s.put('t', { queue: 'q' });
    const view = await s.view('t');
    s.strike(isClaim, { freezeMs: 1500 });
    const attempt = attemptRun(
      s.engine,
      view,
      callPreparer(s.engine, { startedAtMs: s.world.nowMs, targets: s.targets }),
    );
    await s.runTo(1);
    await request(s);
    await s.world.until(attempt);
    expect(s.calls('t')).toEqual([]);
  });
});

describe('the seat of a call that has ended', () => {
  it.each([
    [{}, 'failed', 0],
    [{ perGroup: {} }, 'succeeded', 0],
    [{ perGroup: {} }, 'failed', 100],
  ])(
    'under %j, if it has %s, is free %i ms into a write of its outcome that takes 100',
    async (grouping, outcome, atMs) => {
      const s = await granted({ concurrency: 1, ...grouping });
      s.world.respond = () => ({ fail: outcome === 'failed' });
      s.strike(isOutcome, { delayMs: 100 });
      const freedAtMs = [];
      await s.make({ onSeatFreed: () => freedAtMs.push(s.world.nowMs - s.startMs) });
      expect([freedAtMs[0], s.dispatcher.seats.inUse]).toEqual([atMs, 0]);
    },
  );

  it.each([
    [true, 'failures'],
    [false, undefined],
  ])(
    'is freed though the outcome cannot be stored, and a failure (%s) still counts for the group',
    async (fail, pausedBy) => {
      const s = await granted({ concurrency: 1, perGroup: { pauseAfterFailures: 1 } });
      s.world.respond = () => ({ fail });
      s.world.mishap = (call) => (isOutcome(call) ? { throttle: true } : undefined);
      await expect(s.make()).rejects.toThrow(Unavailable);
      const [group] = s.items('group');
      expect([group.pausedBy, group.seats, s.dispatcher.seats.inUse]).toEqual([pausedBy, [], 0]);
    },
  );
});
