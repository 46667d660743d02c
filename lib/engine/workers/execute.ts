import { pushTimeoutMs } from '../../core/runs/claim';
import { claimableAtMs } from '../../core/runs/placement';
import { attemptRun } from '../dispatch/attempt';
import { callPreparer } from '../dispatch/call';
import { pollExecution } from '../dispatch/execution';
import { type Invocation, isLong } from '../dispatch/invocation';
import { sendNotification } from '../dispatch/notification';
import { type Engine, sleepUntil } from '../engine';
import { answerJobAlarm } from '../jobs/driver';
import type { Key } from '../ports';
import { serveQueue } from '../runners/serve-queue';
import { CACHE_AGE_MS } from '../storage/item-cache';
import { type Loaded, load, unlessUnreadable } from '../storage/item-store';
import { type Holder, isHolder } from '../storage/items';
import { type AlarmMessage, parseExecutorMessage, sendToExecutors } from '../storage/messages';
import { followUp } from '../transitions/follow-up';
import { reviewedRun, reviewItem, viewOf } from '../transitions/transact';
import { jobOf } from './job-types';

/** A message further ahead of its time than this is sent again, since waiting is billed. */
const MAX_WAIT_MS = 3000;

/** What is read this far ahead is still in the caches at the instant, when only the claim is left to do. */
const READ_AHEAD_MS = CACHE_AGE_MS - 100;

/** Handles one message. */
export async function execute(engine: Engine, body: string, invocation: Invocation): Promise<void> {
  const message = parseExecutorMessage(engine, body);
  if (!message) throw new Error('the message is unreadable, and is left for the dead-letter queue');
  if (message.atMs - engine.clock.now() > MAX_WAIT_MS) return sendToExecutors(engine, [message]);
  switch (message.kind) {
    case 'runner':
      return serveQueue(engine, message, invocation);
    case 'alarm':
      // An unreadable item has been set aside and reported, and trying again would not help.
      return unlessUnreadable(answerAlarm(engine, message, invocation));
  }
}

async function answerAlarm(engine: Engine, message: AlarmMessage, invocation: Invocation): Promise<void> {
  const { key, atMs } = message;
  await sleepUntil(engine, atMs - READ_AHEAD_MS);
  const loaded = await load(engine, key);
  const { item } = loaded;
  // Whoever moved or cleared the alarm has seen to what comes next.
  if (!item?.alarm || item.alarm.atMs > Math.max(atMs, engine.clock.now())) return;
  if (isHolder(item))
    return answerRun(engine, { ...loaded, item }, { ...message, atMs: item.alarm.atMs }, invocation);
  await sleepUntil(engine, item.alarm.atMs);
  if (item.type === 'execution') return pollExecution(engine, invocation.targets, key);
  if (item.type === 'notification') return sendNotification(engine, invocation.targets, key, item);
  const job = jobOf(item);
  if (job) await answerJobAlarm(engine, { key, dueAtMs: item.alarm.atMs }, job);
}

async function answerRun(
  engine: Engine,
  loaded: Loaded<Holder>,
  message: AlarmMessage,
  invocation: Invocation,
): Promise<void> {
  const view = await viewOf(engine, loaded);
  if (!view) return;
  const { context } = view;
  const run = reviewedRun(view);
  const claimAtMs = run && claimableAtMs(run, context);
  if (!run || claimAtMs === undefined || claimAtMs > message.atMs) {
    await sleepUntil(engine, message.atMs);
    return advanceOrAttempt(engine, loaded.key, message, invocation);
  }
  if (isLong(pushTimeoutMs(run, context)) && !message.long)
    return sendToExecutors(engine, [{ ...message, queue: run.queue, long: true }]);
  const prepare = callPreparer(engine, invocation);
  await prepare(context.task, run);
  await sleepUntil(engine, claimAtMs);
  await attemptRun(engine, view, prepare);
}

/** A run that could not be claimed when it was read ahead may have become claimable since. */
async function advanceOrAttempt(
  engine: Engine,
  key: Key,
  message: AlarmMessage,
  invocation: Invocation,
): Promise<void> {
  const commit = await reviewItem(engine, key);
  await followUp(engine, [commit]);
  const run = commit?.item.run;
  // If the review has set a new alarm, that has a message of its own.
  const isDue =
    commit && run && !commit.message && (claimableAtMs(run, commit.context) ?? Infinity) <= message.atMs;
  if (isDue) await answerRun(engine, commit, message, invocation);
}
