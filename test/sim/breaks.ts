import { BACKFILL_BREAKS } from './storms/backfills';
import { BULK_BREAKS } from './storms/bulk-breaks';
import { DEBOUNCE_BREAKS } from './storms/debounces';
import { FAMILY_BREAKS } from './storms/family-breaks';
import { NOTICE_BREAKS } from './storms/notices';
import { WAIT_BREAKS } from './storms/wait-breaks';

export interface Break {
  guarantee: number;
  what: string;
  /** In `lib`. */
  file: string;
  /** Text in the file, and what takes its place wherever it stands. */
  edit: [string, string];
  /** Where the search begins, for a race that only one seed in thousands meets. */
  firstSeed?: number;
}

/** Faults that `npm run sim:breaks` puts into the engine, one at a time, to show that the simulator notices them. */
export const BREAKS: Break[] = [
  {
    guarantee: 1,
    what: 'a sweep does not send overdue alarms again',
    file: 'engine/tick/sweep.ts',
    edit: ['isOverdue && (await mayResend())', 'false'],
  },
  {
    guarantee: 1,
    what: 'a lease never ends',
    file: 'core/runs/attempt.ts',
    edit: ['nowMs < claim.leaseUntilMs', 'true'],
  },
  {
    guarantee: 2,
    what: 'an executor calls under a claim that is not its own',
    file: 'engine/dispatch/claims.ts',
    edit: [
      'lastTry && claimOf(stored)?.token === request.token',
      '(request.token = claimOf(stored)?.token ?? request.token) && lastTry && claimOf(stored)',
    ],
  },
  {
    guarantee: 2,
    what: 'a write that lost its condition counts as won',
    file: 'engine/storage/item-store.ts',
    edit: ['if (!won) return undefined;', ''],
  },
  {
    guarantee: 3,
    what: 'a run may be claimed a second ahead',
    file: 'engine/transitions/context.ts',
    edit: ['earlyMsOf(queue, tickIntervalMs)', '1000'],
  },
  {
    guarantee: 4,
    what: 'a permit never goes stale',
    file: 'core/queues/limiter.ts',
    edit: ['nowMs > permit.atMs + PERMIT_LIFE_MS', 'false'],
  },
  {
    guarantee: 4,
    what: 'a permit is taken back twice, after a lost reply',
    file: 'core/queues/rate-state.ts',
    edit: ['unused?.block === blocks?.at(-1)?.id', 'true'],
    firstSeed: 56331,
  },
  {
    guarantee: 4,
    what: 'a seat in use counts as free',
    file: 'engine/limits/seats.ts',
    edit: ['item && item.untilMs > atMs', 'false'],
  },
  {
    guarantee: 5,
    what: 'the task is not read again after a claim',
    file: 'engine/dispatch/claims.ts',
    edit: ["item.type === 'task' ? task :", 'true ? task :'],
  },
  {
    guarantee: 5,
    what: 'a result is recorded whoever holds the claim',
    file: 'core/runs/attempt.ts',
    edit: [
      'endAbandonedCall(claimed, report.token, context.nowMs)',
      'concludeAttempt(claimed, report.outcome, report.finishedAtMs, context)',
    ],
  },
  {
    guarantee: 6,
    what: 'a join does not wait for its inputs',
    file: 'core/chains/readiness.ts',
    edit: ["[...needs, ...waitsFor].every(hasEnded) ? 'ready' : 'undecided'", "'ready'"],
  },
  {
    guarantee: 6,
    what: 'work left on another item sets no alarm',
    file: 'engine/storage/alarms.ts',
    edit: ['old?.sent && old.atMs <= nowMs ? old : { atMs: nowMs, sent: true, ...tags }', 'undefined'],
  },
  {
    guarantee: 7,
    what: 'all queues share one backlog',
    file: 'engine/storage/keys.ts',
    edit: ['`L#$', '`L#` || `$'],
  },
  {
    guarantee: 7,
    what: "a damaged item stays in its queue's backlog",
    file: 'engine/storage/item-store.ts',
    edit: [
      'const indexes = { lines: { pk: SET_ASIDE_PARTITION, sk: tagOf(row.key) } };',
      'const { indexes } = row;',
    ],
  },
  {
    guarantee: 7,
    what: 'all queues share one rate state',
    file: 'engine/storage/keys.ts',
    edit: ['`P#$', '`P#` || `$'],
  },
  {
    guarantee: 8,
    what: 'a near alarm gets no message',
    file: 'engine/storage/alarms.ts',
    edit: ['...tags }, isNear)', '...tags }, false)'],
  },
  {
    guarantee: 8,
    what: "a run's end is not reported to its parent",
    file: 'engine/transitions/follow-up.ts',
    edit: ['propagationOf(item));', "propagationOf(item) && propagationOf(item) !== 'report');"],
  },
  {
    guarantee: 8,
    what: "a chain's steps are not created",
    file: 'engine/transitions/follow-up.ts',
    edit: ['propagationOf(item));', "propagationOf(item) && propagationOf(item) !== 'sync-steps');"],
  },
  {
    guarantee: 8,
    what: "a cancel does not reach the task's runs",
    file: 'core/tasks/task-commands.ts',
    edit: ['cancelledThrough: task.lastSeq, epoch: task.epoch + 1', 'cancelledThrough: task.lastSeq'],
  },
  {
    guarantee: 8,
    what: 'a run that enters a backlog wakes nobody',
    file: 'engine/transitions/follow-up.ts',
    edit: ['return wasWaiting ?', 'return true ?'],
  },
  {
    guarantee: 8,
    what: 'a seat is not freed',
    file: 'engine/limits/seat.ts',
    edit: ['if (!this.isHeld) return;', 'return;'],
  },
  {
    guarantee: 9,
    what: 'a key is read once and for all',
    file: 'engine/api-keys/check.ts',
    edit: ['MAX_AGE_MS = 2000', 'MAX_AGE_MS = Infinity'],
  },
  {
    guarantee: 9,
    what: "an erased user's key works until the job has deleted it",
    file: 'engine/api-keys/check.ts',
    edit: ['user === undefined ||', 'true ||'],
  },
  {
    guarantee: 9,
    what: "erasing leaves a user's keys in the table",
    file: 'engine/api-keys/manage.ts',
    edit: ['item?.user === user', 'false'],
  },
  {
    guarantee: 9,
    what: 'erasing also deletes keys that were made later',
    file: 'engine/api-keys/manage.ts',
    edit: ['item.createdAtMs <= cutoffMs', 'true'],
  },
  {
    guarantee: 12,
    what: "a secret's new value is taken for the old one",
    file: 'engine/secrets/write.ts',
    edit: ['=== value)', '!== undefined)'],
  },
  {
    guarantee: 12,
    what: "an erased user's secret lasts until the job has deleted it",
    file: 'engine/secrets/read.ts',
    edit: ['!(await isErased(engine, item))', 'true'],
  },
  {
    guarantee: 12,
    what: 'erasing also deletes a secret that was stored later',
    file: 'engine/jobs/erase-user.ts',
    edit: ['item.createdAtMs > cutoffMs', "(item.type !== 'secret' && item.createdAtMs > cutoffMs)"],
  },
  {
    guarantee: 10,
    what: 'a purge is forgotten when its queue is resumed',
    file: 'core/runs/cutoffs.ts',
    edit: ['waitingSinceMs(run) < purgedAtMs', 'false'],
  },
  {
    guarantee: 10,
    what: 'an expiry is forgotten when it is lifted',
    file: 'core/queues/queue.ts',
    edit: ['if (expireAfterMs === undefined) return queue;', 'return queue;'],
  },
  {
    guarantee: 10,
    what: "a request does not first bring its task's runs up to date",
    file: 'engine/tasks/transact-task.ts',
    edit: ['view && (await mayBeBehind(engine, view))', 'false'],
  },
  {
    guarantee: 10,
    what: 'a purged chain cancels its task, whatever was asked since',
    file: 'core/tasks/review-task.ts',
    edit: ['revived?.purgedSteps !== purgedSteps(run)', 'true'],
  },
  {
    guarantee: 10,
    what: "an erased user's task counts until the job has reached it",
    file: 'engine/storage/users.ts',
    edit: ['erasing !== undefined && made.createdAtMs', 'false && made.createdAtMs'],
  },
  {
    guarantee: 10,
    what: 'erasing also deletes tasks that were made later',
    file: 'engine/jobs/erase-user.ts',
    edit: ['item.createdAtMs > cutoffMs', 'false'],
  },
  {
    guarantee: 11,
    what: 'a run does not wait for the one that it takes over from',
    file: 'core/tasks/overlap.ts',
    edit: ['earlier.length === 0', 'true'],
  },
  {
    guarantee: 11,
    what: "a cancelled run's call counts as ended",
    file: 'core/runs/review-run.ts',
    edit: ['nowMs < leaseUntilMs', 'false'],
  },
  {
    guarantee: 8,
    what: "nobody hears that a cancelled run's call has ended",
    file: 'core/tasks/overlap.ts',
    edit: ['call?.token !== token', 'true'],
  },
  {
    guarantee: 4,
    what: "a group's seats are not counted",
    file: 'core/queues/group.ts',
    edit: ['untilMs > nowMs);', 'false);'],
  },
  {
    guarantee: 4,
    what: "a group's permit is not stored",
    file: 'core/queues/group-turn.ts',
    edit: ['starts.at(-1)?.permit?.atMs ?? group.lastPermitMs', 'undefined'],
  },
  {
    guarantee: 4,
    what: 'a paused group gets turns',
    file: 'core/queues/group.ts',
    edit: ['|| group.pausedBy || rate', '|| rate'],
  },
  {
    guarantee: 4,
    what: 'a run that waits for its retry does not hold its ordered group',
    file: 'engine/backlog/group-turn.ts',
    edit: ['run.attempts.length === 0', 'true'],
  },
  {
    guarantee: 4,
    what: 'an ordered group takes its latest run first',
    file: 'engine/backlog/group-backlog.ts',
    edit: ["isOrdered ? 'earliest' : queue.rules.order", "isOrdered ? 'latest' : queue.rules.order"],
  },
  {
    guarantee: 4,
    what: 'a seat is leased for less than its call',
    file: 'engine/dispatch/grant.ts',
    edit: ['leaseUntilMs + SEAT_MARGIN_MS', 'leaseUntilMs - 60_000'],
  },
  {
    guarantee: 1,
    what: 'a run that is added does not wake its group',
    file: 'engine/transitions/group-entries.ts',
    edit: ['wakeGroup(group, placeOf(place.position).dueAtMs)', 'group'],
  },
  {
    guarantee: 1,
    what: 'the tick starts no runner for a backlog that has lost its own',
    file: 'engine/tick/probe.ts',
    edit: ['atMs <= engine.clock.now() + BACKLOG_HORIZON_MS', 'false'],
  },
  {
    guarantee: 8,
    what: 'a runner that leaves for a distant permit has no successor',
    file: 'engine/runners/runner.ts',
    edit: ['this.successor = resumeAtMs;', ''],
  },
  ...WAIT_BREAKS,
  ...DEBOUNCE_BREAKS,
  ...NOTICE_BREAKS,
  ...BACKFILL_BREAKS,
  ...FAMILY_BREAKS,
  ...BULK_BREAKS,
];
