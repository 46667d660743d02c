import type { Invocation } from '../dispatch/invocation';
import { type Engine, perEngine, sleepUntil } from '../engine';
import type { RunnerMessage } from '../storage/messages';
import { Runner } from './runner';

/** A runner begins this long before its message's time, so that only the claim is left to do at the instant. */
const READ_AHEAD_MS = 100;

const runners = perEngine(() => new Map<string, Runner>());

/** Starts a runner for a message, or hands the message to the one that this process already has for the queue. */
export async function serveQueue(
  engine: Engine,
  message: RunnerMessage,
  invocation: Invocation,
): Promise<void> {
  await sleepUntil(engine, message.atMs - READ_AHEAD_MS);
  const id = `${message.queue}#${message.long}`;
  const running = runners(engine).get(id);
  if (running) return running.notify(message);
  const runner = new Runner(engine, message.queue, invocation, message.long);
  runners(engine).set(id, runner);
  runner.notify(message);
  await runner.serve(() => runners(engine).delete(id));
}
