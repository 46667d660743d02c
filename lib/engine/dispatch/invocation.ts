import { LIMITS } from '../../contract/limits';
import type { Targets } from '../ports';

/** A call that may take longer than this is made by executors of its own, so that it cannot crowd out punctual ones. */
export const LONG_CALL_MS = 60_000;

/** The executor's timeout. */
const INVOCATION_MS = 15 * 60_000;

/** For a handler's wait for a process, a permit, and the last writes. */
const OVERHEAD_MS = 30_000;

/** The executor invocation that is handling a message. */
export interface Invocation {
  startedAtMs: number;
  targets: Targets;
  /** How many its runners have under way, all together. */
  attempts?: number;
  /** It takes no more work, and its runners hand over, so that Lambda can start another in its place. */
  isClosing?: true;
}

export const isLong = (timeoutMs: number): boolean => timeoutMs > LONG_CALL_MS;

/** Whether a call that starts now would end before the invocation must. */
export function hasTimeFor({ startedAtMs }: Invocation, timeoutMs: number, nowMs: number): boolean {
  return nowMs + Math.min(timeoutMs, LIMITS.timeoutMs) + OVERHEAD_MS <= startedAtMs + INVOCATION_MS;
}
