import { describe, expect, it } from 'vitest';
import { taskKey } from '../../../lib/engine/storage/keys';
import { execute } from '../../../lib/engine/workers/execute';
import { Instance } from '../../sim/instance';
import { HOUR, MINUTE } from '../../sim/scenario';
import { parts } from '../parts';

const TASK = taskKey({ user: 'u', name: 't' });

/** A run that is due in 10 s, and that no change to its queue reaches, since the indexes lag. */
async function unreviewed(settings: object) {
  const rig = parts();
  const { world, startMs } = rig;
  world.indexLagMs = () => HOUR;
  await rig.queue('q', settings);
  await rig.put('t', { queue: 'q', schedule: { after: '10s' } });
  const { engine, targets } = new Instance(world, 'executor', 0);
  const answerAlarm = (atMs: number) =>
    execute(engine, JSON.stringify({ v: 1, ...TASK, atMs: startMs + atMs }), {
      startedAtMs: world.nowMs,
      targets,
    });
  return { ...rig, answerAlarm };
}

it('moves an alarm that comes before its run is due, rather than wait for the run', async () => {
  const { world, queue, runTo, answerAlarm, sent, times } = await unreviewed({ order: 'rank', rate: 1 });
  await queue('q', { order: 'rank' });
  await runTo(7000);
  sent();
  await world.until(answerAlarm(7500), 500);
  expect([sent(), times('t')]).toMatchObject([[{ channel: 'work', at: 10_000 }], []]);
});

describe('a run whose queue is paused when it is read ahead', () => {
  /** Does `meanwhile` before the executor reads the run again, at its instant. That read takes a second. */
  async function overtakenBy(meanwhile: (rig) => Promise<unknown>) {
    const rig = await unreviewed({});
    await rig.onQueue('q', 'pause');
    await rig.runTo(9000);
    const answering = rig.answerAlarm(10_000);
    await rig.runTo(9700);
    rig.strike(({ op }, { role }) => op === 'get' && role === 'executor', { delayMs: 1000 });
    await meanwhile(rig);
    await rig.world.until(answering, MINUTE);
    return rig.times('t');
  }

  it('is started by the same message if the queue is resumed meanwhile', async () => {
    expect(await overtakenBy(({ onQueue }) => onQueue('q', 'resume'))).toEqual([11_000]);
  });

  it('is let go if its task is deleted meanwhile', async () => {
    expect(await overtakenBy(({ ok, path }) => ok('DELETE', path('t')))).toEqual([]);
  });
});
