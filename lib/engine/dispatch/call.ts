import { formatDuration } from '../../contract/duration';
import type { Target } from '../../contract/target';
import { callSpecOf } from '../../core/definitions/plan';
import { attemptCount } from '../../core/runs/attempt-history';
import { waitsOf } from '../../core/runs/claim';
import type { Outcome } from '../../core/runs/outcome';
import type { Run } from '../../core/runs/run';
import { isInterrupted, type Task } from '../../core/tasks/task';
import { roundOf } from '../../core/waiting/callback';
import { startKeyOf } from '../../core/waiting/review-wait';
import { bestEffort, type Engine } from '../engine';
import { Unavailable } from '../ports';
import { contentOf, planOf } from '../storage/blobs';
import { read } from '../storage/item-store';
import { taskKey } from '../storage/keys';
import { buildEnvelope, workId } from './envelope';
import type { Invocation } from './invocation';

export interface ReadyCall {
  target?: Target;
  /** Starts the call at once, and resolves to its outcome, at the timeout if not before. */
  start(timeoutMs: number): Promise<Outcome>;
}

export type Prepare = (task: Task, run: Run) => Promise<ReadyCall>;

const NO_TARGET: Outcome = {
  kind: 'failed',
  error: { message: 'the task has no target, and its queue is no longer a pull queue' },
  final: true,
};

/** A run that only awaits a signal takes its turn like any other, and has nothing to call. */
const NOTHING_TO_CALL: Outcome = { kind: 'succeeded', result: { json: 'null' } };

const INTERRUPT_POLL_MS = 5000;

/** Gathers all that a call needs before the claim, and again only if what it was gathered from has changed. */
export function callPreparer(engine: Engine, invocation: Invocation): Prepare {
  let last: { basis: string; call: ReadyCall } | undefined;
  return async (task, run) => {
    const basis = [
      task.incarnation,
      task.version,
      run.seq,
      run.scheduledAtMs,
      attemptCount(run),
      roundOf(run),
    ].join();
    if (last?.basis !== basis) last = { basis, call: await prepareCall(engine, invocation, task, run) };
    return last.call;
  };
}

/**
 * An invocation keeps the code and the targets that it began with, for up to 15 minutes. If a task was declared since,
 * and names a target that it does not know, there has been a deployment. It then makes way, and uses up no attempt.
 */
function closeIfOutdated(engine: Engine, invocation: Invocation, task: Task, target: Target): void {
  if (task.updatedAtMs <= invocation.startedAtMs || !('name' in target)) return;
  if (engine.settings.targetNames[target.type].some(({ name }) => name === target.name)) return;
  invocation.isClosing = true;
  throw new Unavailable(
    `the ${target.type} target "${target.name}" is newer than this executor, and is left to another`,
  );
}

async function prepareCall(engine: Engine, invocation: Invocation, task: Task, run: Run): Promise<ReadyCall> {
  const { target, payload } = callSpecOf(await contentOf(engine, task), run.step);
  const { callbackMs, executionMs } = waitsOf(await planOf(engine, task), run.step);
  if (!target) return { start: async () => (callbackMs === undefined ? NO_TARGET : NOTHING_TO_CALL) };
  closeIfOutdated(engine, invocation, task, target);
  const [envelope, invoke] = await Promise.all([
    buildEnvelope(engine, task, run, payload),
    invocation.targets.prepare(target, task.user),
  ]);
  const deliveryId = `msg_${workId(task, run.seq, run.step)}${roundOf(run) === 0 ? '' : `-r${roundOf(run)}`}`;
  const startKey = startKeyOf(task, run);
  const start = async (timeoutMs: number): Promise<Outcome> => {
    const call = new AbortController();
    const over = new AbortController();
    const endings: Promise<Outcome | 'timeout' | 'interrupt'>[] = [
      invoke({ envelope, deliveryId, startKey, signal: call.signal }),
      engine.clock.sleep(timeoutMs, over.signal).then(() => 'timeout'),
    ];
    // An execution can be stopped only once its start has answered.
    if (executionMs === undefined && timeoutMs > INTERRUPT_POLL_MS) {
      const interrupt = untilInterrupted(engine, task, run, over.signal);
      endings.push(interrupt.then(() => 'interrupt'));
    }
    const ending = await Promise.race(endings);
    over.abort('over');
    if (typeof ending === 'object') return ending;
    const reason =
      ending === 'timeout'
        ? new DOMException(`no answer within the timeout of ${formatDuration(timeoutMs)}`, 'TimeoutError')
        : new DOMException('the run was cancelled', 'AbortError');
    call.abort(reason);
    // After an interrupt the run is cancelled, and the outcome is ignored.
    return { kind: 'timed-out', error: { message: reason.message } };
  };
  return { target, start };
}

/** Also resolves once `over` aborts. A call that ends within the first interval costs no read. */
async function untilInterrupted(engine: Engine, task: Task, run: Run, over: AbortSignal): Promise<void> {
  while (!over.aborted) {
    await engine.clock.sleep(INTERRUPT_POLL_MS, over);
    if (over.aborted) return;
    const current = await bestEffort(engine, 'looking for an interrupt', () =>
      read<Task>(engine, taskKey(task)),
    );
    if (current?.incarnation === task.incarnation && isInterrupted(current, run)) return;
  }
}
