import type { Break } from '../breaks';

export const BULK_BREAKS: Break[] = [
  {
    guarantee: 17,
    what: 'a bulk job covers tasks that are created after its answer',
    file: 'engine/bulk/on-tasks.ts',
    edit: ['task.createdAtMs > cutoffOf(job)', 'false'],
  },
  {
    guarantee: 17,
    what: 'a bulk step that is taken again does not know its own changes',
    file: 'engine/bulk/on-tasks.ts',
    edit: ['bulkJobs.includes(job.mark)', 'false'],
  },
  {
    guarantee: 17,
    what: 'a bulk step acts on a page that it has not stored',
    file: 'engine/bulk/bulk-step.ts',
    edit: ['if (job.dryRun) return page;', 'return page;'],
  },
  {
    guarantee: 17,
    what: 'a bulk job ends after its first page',
    file: 'core/tasks/bulk-job.ts',
    edit: ['page.after === undefined', 'true'],
  },
  {
    guarantee: 17,
    what: "a run's review does not know of its user's pause",
    file: 'engine/transitions/context.ts',
    edit: ['pauseOfUser(engine, task.user)', 'undefined'],
  },
  {
    guarantee: 8,
    what: "a user's resume does not reach their runs",
    file: 'engine/bulk/paused-users.ts',
    edit: ['rescan: newRescan(engine, 2)', 'rescan: undefined'],
  },
];
