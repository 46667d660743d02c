import { describe, expect, it } from 'vitest';
import { callPreparer } from '../../../lib/engine/dispatch/call';
import { HOUR, SECOND } from '../../sim/scenario';
import { NO_RETRY } from '../story';
import { ECS } from '../waiting/support';
import { executor } from './support';

/** The task `t`, whose target never answers. */
async function unanswered(definition: object) {
  const rig = executor();
  const signals: AbortSignal[] = [];
  rig.targets.prepare = async () => (call) => new Promise(() => signals.push(call.signal));
  await rig.put('t', { ...NO_RETRY, ...definition });
  const attempt = rig.attempt('t');
  await rig.runTo(1);
  const taskReadsUntil = async (atMs: number) =>
    (await rig.callsDuring(() => rig.runTo(atMs))).filter(({ op, key }) => op === 'get' && key.sk === 'T#t')
      .length;
  return { ...rig, signal: signals[0], ended: () => rig.world.until(attempt), taskReadsUntil };
}

describe('a call', () => {
  it('is aborted at its timeout, with the reason that its attempt records', async () => {
    const s = await unanswered({ timeout: '2s' });
    await s.ended();
    const message = 'no answer within the timeout of 2s';
    expect(s.signal.reason).toMatchObject({ name: 'TimeoutError', message });
    expect((await s.lastRun('t')).attempts).toMatchObject([
      { outcome: 'timed-out', finishedAt: s.iso(2000), error: { message } },
    ]);
  });

  it('reads its task every 5 s, and no more once it has ended', async () => {
    const s = await unanswered({ timeout: '12s' });
    const reads = [];
    for (const atMs of [4999, 5000, 11_999]) reads.push(await s.taskReadsUntil(atMs));
    expect(reads).toEqual([0, 1, 1]);
    await s.ended();
    expect(await s.taskReadsUntil(HOUR)).toBe(0);
  });

  it('is aborted by an interrupt, though one look for that fails', async () => {
    const s = await unanswered({});
    await s.post('t', 'cancel', { interrupt: true });
    s.strike((call) => call.op === 'get', { throttle: true });
    await s.runTo(10 * SECOND - 1);
    expect([s.signal.aborted, s.deferred()]).toEqual([false, ['looking for an interrupt']]);
    await s.runTo(10 * SECOND);
    expect(s.signal.reason).toMatchObject({ name: 'AbortError', message: 'the run was cancelled' });
  });

  it('is not aborted by an interrupt of a later task of its name', async () => {
    const s = await unanswered({});
    await s.ok('DELETE', s.path('t'));
    await s.runTo(6 * SECOND);
    await s.put('t');
    await s.post('t', 'cancel', { interrupt: true });
    await s.runTo(20 * SECOND);
    expect([s.signal.aborted, s.deferred()]).toEqual([false, []]);
  });
});

describe('what a call needs', () => {
  it('is gathered again only for another definition, run or attempt', async () => {
    const s = executor();
    await s.put('t');
    const { item: task } = await s.view('t');
    const { run } = task;
    const prepare = callPreparer(s.engine, { startedAtMs: s.world.nowMs, targets: s.targets });
    const isKept = async (taskChange: object, runChange: object) =>
      (await prepare(task, run)) === (await prepare({ ...task, ...taskChange }, { ...run, ...runChange }));
    expect(await isKept({ epoch: 9 }, { priority: 'high' })).toBe(true);
    for (const change of [{ version: 9 }, { incarnation: 'other' }])
      expect(await isKept(change, {})).toBe(false);
    for (const change of [{ seq: 9 }, { scheduledAtMs: 9 }, { attempts: [{}] }])
      expect(await isKept({}, change)).toBe(false);
  });

  it('is missing for good if a task without a target finds itself in a push queue', async () => {
    const s = executor();
    await s.queue('q', { delivery: 'pull' });
    await s.put('t', { queue: 'q', target: undefined });
    const { item: task } = await s.view('t');
    const call = await callPreparer(s.engine, { startedAtMs: s.world.nowMs, targets: s.targets })(
      task,
      task.run,
    );
    expect(await call.start(SECOND)).toEqual({
      kind: 'failed',
      error: { message: 'the task has no target, and its queue is no longer a pull queue' },
      final: true,
    });
  });
});

describe('a named target', () => {
  /** Prepares the call of a task that was declared so long after the invocation began. */
  async function prepared(known: string, declaredAfterMs: number) {
    const s = executor({ targetNames: { ecs: [ECS] } });
    await s.put('t', { target: ECS, timeout: '1h' });
    const { item: task } = await s.view('t');
    const engine = {
      ...s.engine,
      settings: { ...s.engine.settings, targetNames: { ecs: [{ name: known }] } },
    };
    const invocation = { startedAtMs: task.updatedAtMs - declaredAfterMs, targets: s.targets };
    return { invocation, call: callPreparer(engine, invocation)(task, task.run) };
  }

  it('that was deployed after the invocation began closes it, and is left to another', async () => {
    const { invocation, call } = await prepared('older', 1);
    await expect(call).rejects.toThrow('the ecs target "encode" is newer than this executor');
    expect(invocation.isClosing).toBe(true);
  });

  it.each([
    ['the invocation knows it', ECS.name, 1],
    ['its task is no newer than the invocation', 'older', 0],
  ])('is called if %s', async (_when, known, declaredAfterMs) => {
    const { invocation, call } = await prepared(known, declaredAfterMs);
    expect([(await call).target, invocation.isClosing]).toEqual([expect.objectContaining(ECS), undefined]);
  });
});
