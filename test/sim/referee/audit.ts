import type { Task } from '../../../lib/core/tasks/task';
import { lastAttemptOf } from '../stored';
import type { World } from '../world';
import { idOf, itemIn, type Referee, type Start } from './referee';

const TOLERANCE_MS = 100;
const BINDS_WITHIN_MS = 3000;

/** An executor that froze after its claim may still call for as long as its lease allows. */
const BINDS_DESPITE_FREEZES_MS = 7000;

/** When a change of limits that was made at `fromMs` must bind. */
export function bindsAtMs({ weather: { maxSkewMs, freezes } }: Referee, fromMs: number) {
  return fromMs + (freezes ? BINDS_DESPITE_FREEZES_MS : BINDS_WITHIN_MS) + 2 * maxSkewMs;
}

/** Guarantee 4, for each stretch of time in which a queue's limits stood still. */
export function auditLimits(referee: Referee) {
  for (const [queue, eras] of referee.eras) {
    eras.forEach(({ fromMs, rules, paused }, index) => {
      // The default queue is in use before it is first written.
      const sinceMs = index === 0 && queue !== 'default' ? fromMs : bindsAtMs(referee, fromMs);
      const untilMs = eras[index + 1]?.fromMs ?? Infinity;
      const starts = referee.starts.filter(
        (start) => start.queue === queue && start.atMs >= sinceMs && start.atMs < untilMs,
      );
      auditStarts(referee, queue, starts, { ...rules, paused });
    });
  }
}

export function auditStarts(
  referee: Referee,
  what: string,
  starts: Start[],
  {
    rate,
    perMs,
    concurrency,
    paused,
  }: { rate?: number; perMs: number; concurrency?: number; paused?: boolean },
) {
  const isStopped = paused || rate === 0;
  referee.require(
    4,
    !isStopped || starts.length === 0,
    () => `${what} started a run at ${starts[0].atMs}, after it was stopped`,
  );
  if (rate && !isStopped) {
    const excess = worstBurst(starts, perMs / rate);
    referee.require(
      4,
      excess <= TOLERANCE_MS + 2 * referee.weather.maxSkewMs,
      () => `${what} ran ${excess} ms ahead of its rate`,
    );
  }
  const most = mostAtOnce(starts);
  referee.require(
    4,
    most <= (concurrency ?? Infinity),
    () => `${what} had ${most} at once, over ${concurrency}`,
  );
}

/** The smallest T for which every window W holds at most `rate × (W + T) + 1` of the starts. */
export function worstBurst(starts: { atMs: number }[], spacingMs: number) {
  let worstMs = 0;
  let owedMs = -Infinity;
  for (const atMs of starts.map((start) => start.atMs).sort((a, b) => a - b)) {
    worstMs = Math.max(worstMs, owedMs - atMs);
    owedMs = Math.max(owedMs, atMs) + spacingMs;
  }
  return worstMs;
}

export function mostAtOnce(starts: Pick<Start, 'atMs' | 'endMs'>[]) {
  const runningAt = (ms: number) => starts.filter(({ atMs, endMs }) => atMs <= ms && ms < endMs).length;
  return Math.max(0, ...starts.map(({ atMs }) => runningAt(atMs)));
}

/** What still has work left. Once the faults have stopped, this must come to be empty. */
export function unfinished(world: World) {
  return world.store.rows().flatMap((row) => {
    const item = itemIn(row);
    if (item?.type === 'execution' || (item?.type === 'bulk' && !item.finishedAtMs)) return [row];
    // A cancelled parent ends at once, and its children's count may still be waiting for a sweep.
    if (item?.type === 'family')
      return item.countedThrough < item.round && item.atMs <= world.nowMs ? [row] : [];
    if (item?.type !== 'task' && item?.type !== 'run') return [];
    // A child is kept as long as its parent's run, and has no expiry of its own.
    if (item.type === 'task' && item.parent && item.endedAtMs && !item.alarm) return [];
    return row.expiresAtMs === undefined &&
      !(item.type === 'task' && item.state === 'suspended' && item.open.length === 0)
      ? [row]
      : [];
  });
}

/** Guarantees 1, 2 and 6, once everything should have ended. */
export function auditEnd(world: World, referee: Referee) {
  for (const row of unfinished(world))
    referee.require(row.data.includes('"chain"') ? 6 : 1, false, () => `this never ended: ${row.data}`);
  const tasks = world.store
    .rows()
    .map(itemIn)
    .filter((item): item is Task => item?.type === 'task');
  const tracked = [...referee.runs].filter(([, { erased }]) => !erased);

  for (const [id, { run, task, incarnation }] of tracked) {
    const isKept =
      run.step !== undefined &&
      referee.runs.get(idOf(`${incarnation}-${run.seq}`, ''))?.run.retryOf !== undefined;
    run.attempts.forEach(({ outcome, number }, index) => {
      // A signal can end an attempt that had no target, or whose call was lost.
      const wasStarted = referee.started.has(`${id}#${number ?? index + 1}`) || run.callback;
      referee.require(
        1,
        wasStarted || outcome !== 'succeeded' || isKept,
        () => `${task} ${id} succeeded without a call`,
      );
    });
    referee.require(
      2,
      !referee.started.has(`${id}#${lastAttemptOf(run) + 1}`),
      () => `${task} ${id} had a call that is not on record`,
    );
    for (const { name, state, readyAtMs } of run.chain?.steps ?? []) {
      const step = referee.runs.get(id + name);
      referee.require(
        6,
        readyAtMs === undefined || step?.run.end?.state === state,
        () => `${task} ${id} and its step ${name} disagree`,
      );
    }
  }
  for (const task of tasks) {
    const runs = tracked.flatMap(([, { run, incarnation }]) =>
      incarnation === task.incarnation && run.step === undefined ? run : [],
    );
    const succeeded = runs.filter(({ end }) => end?.state === 'succeeded').length;
    referee.require(
      1,
      task.succeeded === succeeded,
      () => `${task.name} counts ${task.succeeded} successes, not ${succeeded}`,
    );
    for (let seq = (task.replacedThrough ?? 0) + 1; seq <= task.lastSeq; seq++) {
      referee.require(
        1,
        referee.runs.has(idOf(`${task.incarnation}-${seq}`, '')),
        () => `${task.name} lost run ${seq}`,
      );
    }
    auditSlots(task, runs, referee);
  }
}

/** Guarantee 7: the one damaged item is reported, and no longer waits in its queue, where every look would read it. */
export async function auditDamage(world: World, referee: Referee) {
  const { setAside } = (await world.request('GET', '/v1/status')).body;
  const { waiting } = (await world.request('GET', '/v1/queues/bystander')).body.stats;
  referee.require(7, setAside === 1, () => `${setAside} items are set aside, not 1`);
  referee.require(7, waiting === 0, () => `the damaged item's queue still has ${waiting} waiting`);
}

/** Each slot of a fixed-rate task that was never cancelled or rescheduled has one run, or is in one skipped row. */
function auditSlots(task: Task, runs: Task['run'][], referee: Referee) {
  const schedule = 'value' in task.plan ? task.plan.value.schedule : undefined;
  if (
    !schedule ||
    !('everyMs' in schedule) ||
    schedule.from ||
    !task.cadence ||
    task.cancelledThrough !== undefined
  )
    return;
  const { anchorMs, cursorMs } = task.cadence;
  const covered = runs
    .flatMap((run) => {
      if (!run || run.seq <= (task.replacedThrough ?? 0) || run.end?.withdrawn) return [];
      // A new definition took its steps away, and another run has taken its slot.
      if (run.end?.state === 'skipped' && run.chain?.steps.every(({ state }) => state === 'skipped'))
        return [];
      const count = run.skipped?.count ?? Number(run.slotMs !== undefined);
      return Array.from(
        { length: count },
        (_, index) => (run.slotMs ?? run.scheduledAtMs) + index * schedule.everyMs,
      );
    })
    .sort((a, b) => a - b);
  const slots = Array.from(
    { length: (cursorMs - anchorMs) / schedule.everyMs },
    (_, index) => anchorMs + (index + 1) * schedule.everyMs,
  );
  // A purge, too, ends a schedule, which a resume takes up again further on.
  const firstMs = task.replacedThrough === undefined ? 0 : (covered[0] ?? Infinity);
  const offsets = (instants: number[]) => instants.map((ms) => ms - anchorMs).join();
  referee.require(
    2,
    offsets(covered) === offsets(slots.filter((ms) => ms >= firstMs)),
    () => `${task.name} covers ${offsets(covered)}, not ${offsets(slots)}`,
  );
}
