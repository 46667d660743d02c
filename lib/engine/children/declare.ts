import { MAX_CHILDREN, type ParentRef } from '../../contract/children';
import { invalidField, Refusal } from '../../contract/problem';
import { firstSeqOf } from '../../core/chains/chain';
import { stepNamed } from '../../core/definitions/plan';
import { reviewRun } from '../../core/runs/review-run';
import { chainOf, type Run } from '../../core/runs/run';
import type { Task } from '../../core/tasks/task';
import { checkOneOff } from '../../core/waiting/child';
import { type FamilyId, NO_CHILDREN, takesChildren } from '../../core/waiting/children';
import { bestEffort, type Engine } from '../engine';
import { planOf } from '../storage/blobs';
import { asChildOf, keyOfWork, readParent, tellFamily } from '../storage/families';
import { load, update } from '../storage/item-store';
import type { ChildPointer, Holder } from '../storage/items';
import { childPointerKey } from '../storage/keys';
import { getRun, getTask } from '../storage/runs';
import { declareTask } from '../tasks/declare';
import { type BatchEntry, type Declare, declareBatch } from '../tasks/declare-batch';
import { followUp } from '../transitions/follow-up';
import { changeSameRun, changeSameTask, reviewedRun, viewOf } from '../transitions/transact';

/** A run or step whose attempt was under way when a batch came for it. */
interface OpenParent {
  task: Task;
  run: Run;
  family: FamilyId;
}

/** A batch this small adds to the total of a family this small. Otherwise one item could be written for each child. */
const FEW = 10;

/** Ends the declaration of a child that its parent has declared before. */
class AlreadyDeclared extends Error {}

/** Declares a batch as the children of a run or step. With `dryRun` it only checks that it could. */
export async function declareChildren(
  engine: Engine,
  { user, parent: ref, dryRun }: { user: string; parent: ParentRef; dryRun: boolean },
  entries: BatchEntry[],
): Promise<void> {
  const parent = await findParent(engine, user, ref);
  if (!dryRun && !parent.run.children) await foundFamily(engine, parent);
  const known = parent.run.children?.counts.total ?? 0;
  // Entries are declared side by side, so each takes its place in the family before it is written.
  const placed = new Set<string>();
  const takePlace = (name: string): boolean => {
    if (known + placed.size < MAX_CHILDREN) placed.add(name);
    return placed.has(name);
  };
  let created = 0;
  const declare: Declare = async (_engine, declaration) => {
    const declared = await declareChild(engine, parent, declaration, takePlace);
    if (declared.commit) created++;
    return declared;
  };
  await declareBatch(engine, entries, declare);
  if (created >= FEW || (created > 0 && known < 2 * FEW)) await addToTotal(engine, parent, created);
}

function attemptEnded({ task, run }: Pick<OpenParent, 'task'> & { run: Pick<Run, 'step'> }): Refusal {
  const what = run.step === undefined ? 'that run' : `step "${run.step}"`;
  return new Refusal(
    'conflict',
    `${what} of task "${task.name}" has no attempt under way; declare children before its call returns`,
  );
}

async function findParent(engine: Engine, user: string, ref: ParentRef): Promise<OpenParent> {
  const { step } = ref;
  const task = await getTask(engine, { user, name: ref.task });
  const whole = await getRun(engine, task, ref.runId);
  const steps = chainOf(whole)?.steps;
  if (step === undefined && steps)
    throw invalidField('parent.step', `is missing, and task "${task.name}" is a chain; name the step`);
  if (step !== undefined && !stepNamed(steps, step) && !stepNamed((await planOf(engine, task)).steps, step))
    throw invalidField('parent.step', `task "${task.name}" has no step "${step}"`);
  const key = keyOfWork(task, whole.seq, step);
  const view = await viewOf(engine, await load<Holder>(engine, key));
  const run = view?.item.incarnation === task.incarnation ? reviewedRun(view) : undefined;
  if (run?.seq !== whole.seq || !takesChildren(run)) throw attemptEnded({ task, run: { step } });
  return { task, run, family: { incarnation: task.incarnation, seq: firstSeqOf(run), step } };
}

/** The run is marked last. From then on it awaits its children, and the task and the family are ready for that. */
async function foundFamily(engine: Engine, parent: OpenParent): Promise<void> {
  const { task, run, family } = parent;
  const marked = await changeSameTask(engine, task, (current) => ({
    families: { toldThrough: current.cancelledThrough ?? 0 },
    ...current,
    hasItems: true,
  }));
  await followUp(engine, [marked]);
  await tellFamily(engine, task, family, run.seq);
  const isMarked = await changeOpenParent(engine, parent, (current) => ({
    ...current,
    children: current.children ?? { firstSeq: family.seq, counts: NO_CHILDREN, told: 'calling' },
  }));
  if (!isMarked) throw attemptEnded(parent);
}

/** The total is only for show until the family's job has counted. */
async function addToTotal(engine: Engine, parent: OpenParent, created: number): Promise<void> {
  const add = ({ children, ...run }: Run): Run => ({
    ...run,
    children: children && {
      ...children,
      counts: { ...children.counts, total: children.counts.total + created },
    },
  });
  await bestEffort(engine, 'adding to the total of children', () => changeOpenParent(engine, parent, add));
}

/** Returns false if the parent's attempt has ended. */
async function changeOpenParent(
  engine: Engine,
  { task, run }: OpenParent,
  change: (run: Run) => Run,
): Promise<boolean> {
  const commit = await changeSameRun(engine, task, run, (stored, context) => {
    const current = reviewRun(stored, context);
    return takesChildren(current) ? change(current) : undefined;
  });
  await followUp(engine, [commit]);
  return commit !== undefined;
}

async function declareChild(
  engine: Engine,
  parent: OpenParent,
  declaration: BatchEntry['declaration'],
  takePlace: (name: string) => boolean,
): ReturnType<Declare> {
  const { task: owner, run, family } = parent;
  try {
    return await declareTask(engine, declaration, {
      check(stored, plan) {
        if (asChildOf(family, stored)) throw new AlreadyDeclared();
        checkOneOff(plan);
        if (stored) {
          throw new Refusal(
            'conflict',
            `task "${stored.name}" exists, and is not a child of this run; give children names of their own, such as with the date`,
          );
        }
        if (!takePlace(declaration.name))
          throw new Refusal('conflict', `the parent has ${MAX_CHILDREN} children, the most allowed`);
      },
      async complete(task) {
        await addPointer(engine, parent, task);
        return {
          ...task,
          parent: { task: owner.name, family, round: run.seq },
          run: task.run && { ...task.run, trace: run.trace ?? task.run.trace },
        };
      },
    });
  } catch (error) {
    if (error instanceof AlreadyDeclared) return { result: 'unchanged' };
    throw error;
  }
}

/**
 * The parent is read after the pointer is written. If its attempt is still under way then, the count has yet to begin,
 * and will find the pointer.
 */
async function addPointer(engine: Engine, parent: OpenParent, child: Task): Promise<void> {
  const { task, run, family } = parent;
  const key = childPointerKey(family, child);
  const pointer = await update<ChildPointer>(engine, key, (stored) => stored ?? { type: 'child' });
  // The child has been deleted, and must not do its work again when its parent is retried.
  if (pointer?.outcome) throw new AlreadyDeclared();
  const current = await readParent(engine, { ...task, round: run.seq, step: run.step });
  if (!current.run || !takesChildren(current.run)) throw attemptEnded(parent);
}
