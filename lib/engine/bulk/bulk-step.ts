import pMap from 'p-map';
import type { BulkAction } from '../../contract/bulk';
import {
  type BulkJob,
  type BulkPage,
  type BulkSubject,
  type Effect,
  recordPage,
} from '../../core/tasks/bulk-job';
import type { Engine } from '../engine';
import { atOnce, type Job, pageSizeOf } from '../jobs/driver';
import { Unavailable } from '../ports';
import { ifReadable, update } from '../storage/item-store';
import { bulkKey } from '../storage/keys';
import { isErased } from '../storage/users';
import type { Action, Candidate } from './action';
import { dismissFailures, retryFailures } from './on-failures';
import { cancelTasks, deleteTasks, pauseTasks, resumeTasks, unlessRefused } from './on-tasks';

const ACTIONS: Record<BulkAction, Action> = {
  cancel: cancelTasks,
  pause: pauseTasks,
  resume: resumeTasks,
  delete: deleteTasks,
  retry: retryFailures,
  dismiss: dismissFailures,
};

const PAGE_SIZE = 100;

/** Where little matches, a step examines this many candidates for each place in its page. */
const EXAMINED_PER_PLACE = 25;

const READS_AT_ONCE = 25;

/** Few, so that a job leaves most of the table's capacity to runs. */
const WRITES_AT_ONCE = 8;

/**
 * A step chooses a page of subjects, stores it, acts on it, and adds up what happened. One that is taken again finds its
 * page stored, so the counts are exact whatever crashes.
 */
export const bulkStep: Job<BulkJob> = {
  yields: true,
  // Once its user is erased, a new job may take its place under the same idempotency key. Only `mark` tells them apart.
  positionOf: ({ state, page, mark, steps }) => (state === 'running' || page ? { mark, steps } : undefined),
  async step(engine, job) {
    const { user, createdAtMs } = job;
    if (user !== undefined && (await isErased(engine, { user, createdAtMs }))) return () => undefined;
    const page = job.page ?? (await choosePage(engine, job));
    if (!page) return (current) => current;
    const subjects = job.dryRun ? [] : page.subjects;
    const effects = await pMap(subjects, (subject) => act(engine, job, subject), {
      concurrency: WRITES_AT_ONCE,
    });
    return (current) => {
      const moment = { nowMs: atOnce(engine, current.atMs ?? 0), retentionMs: engine.settings.retentionMs };
      return recordPage(current, page, job.dryRun ? page.subjects.map(() => 'changed') : effects, moment);
    };
  },
};

/** Undefined if the job was cancelled meanwhile, or somebody else has taken the step. */
async function choosePage(engine: Engine, job: BulkJob): Promise<BulkPage | undefined> {
  const page = await findPage(engine, job);
  if (job.dryRun) return page;
  // An empty page is stored too. It may be empty only because another executor has acted on its own, which must count.
  const isAtThisStep = (current: BulkJob | undefined): current is BulkJob =>
    current?.mark === job.mark && current.steps === job.steps;
  const stored = await update<BulkJob>(engine, bulkKey(job), (current) =>
    isAtThisStep(current) && current.state === 'running' && !current.page ? { ...current, page } : undefined,
  );
  return isAtThisStep(stored) ? stored.page : undefined;
}

async function findPage(engine: Engine, job: BulkJob): Promise<BulkPage> {
  const size = pageSizeOf(engine, PAGE_SIZE);
  const page: BulkPage = { subjects: [], skipped: 0 };
  let examined = 0;
  let chunk: Candidate[] = [];
  const judgeChunk = async (): Promise<void> => {
    for (const verdict of await Promise.all(chunk.map(({ judge }) => ifReadable(judge())))) {
      if (verdict === 'skipped') page.skipped++;
      else if (verdict) page.subjects.push(verdict);
    }
    chunk = [];
  };
  for await (const candidate of ACTIONS[job.action].candidates(engine, job, size)) {
    examined += candidate.cost ?? 1;
    const isSpent = examined >= size * EXAMINED_PER_PLACE;
    if (chunk.push(candidate) < Math.min(READS_AT_ONCE, size) && !isSpent) continue;
    await judgeChunk();
    if (isSpent || page.subjects.length >= size) return { ...page, after: candidate.position };
  }
  await judgeChunk();
  return page;
}

/** One subject that storage turns away must not cost the step its other results. */
async function act(engine: Engine, job: BulkJob, subject: BulkSubject): Promise<Effect> {
  try {
    return (
      (await ifReadable(unlessRefused(() => ACTIONS[job.action].apply(engine, job, subject)))) ?? 'skipped'
    );
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    engine.observer.observe({ type: 'deferred', doing: `the bulk job ${job.id}`, error });
    return 'unknown';
  }
}
