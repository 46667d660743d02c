import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';
import { pause } from '../../client/backoff';
import { EscapementClient } from '../../client/client';
import { ForbiddenError } from '../../client/errors';
import { formatDuration } from '../../contract/duration';
import type { Status } from '../../contract/responses';
import { CHECK_NAMES, type CheckName } from '../check-names';
import { EXIT, exitCodeOf, usageError } from '../exit';
import { findApi, type GlobalFlags } from '../find-api';
import { Progress } from '../progress';
import { printFindings } from '../status/checks';
import { warn } from '../terminal';
import { type Result, runChecks } from './run-checks';
import { tickDelayMs } from './timing-checks';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const REDRAW_MS = 1000;

interface VerifyFlags extends GlobalFlags {
  only?: CheckName[];
  skip?: CheckName[];
  tolerance: number;
}

export async function verify(flags: VerifyFlags): Promise<void> {
  const names = CHECK_NAMES.filter(
    (name) => (flags.only?.includes(name) ?? true) && !flags.skip?.includes(name),
  );
  if (names.length === 0) throw usageError('--skip leaves nothing to check');
  const { options, stack } = await findApi(flags);
  const client = new EscapementClient(options);
  let status: Status;
  try {
    status = await client.status();
  } catch (error) {
    process.exitCode = exitCodeOf(error);
    return printFindings(flags, [unreachable(error)]);
  }
  if (names.includes('tick') && !flags.json)
    warn(
      `this takes ${formatDuration(tickDelayMs({ status }))}, for a run to go through the tick; --skip tick leaves that out`,
    );

  const signal = stopSignal();
  const pending = new Set<string>(names);
  const progress = new Progress();
  const draw = (): void =>
    progress.bar(
      names.length - pending.size,
      names.length,
      `checks done; waiting for ${[...pending].join(', ') || 'the clean-up'}`,
    );
  const drawing = process.stderr.isTTY ? setInterval(draw, REDRAW_MS) : undefined;
  const results = await runChecks({
    client,
    status,
    stack,
    names,
    signal,
    toleranceMs: flags.tolerance,
    timer: { now: () => performance.now(), sleep: pause },
    onResult: ({ name }) => pending.delete(name),
  });
  clearInterval(drawing);
  progress.clear();

  // Printed only now, since a reader that leaves early would end this process before it had cleaned up.
  const checks = [{ name: 'api', state: 'ok', detail: options.url } as const, ...results];
  printFindings(flags, checks, { isComplete: !signal.aborted });
  if (checks.some(({ state }) => state === 'failed')) process.exitCode ??= EXIT.failed;
}

function unreachable(error: unknown): Result {
  const remedy =
    error instanceof ForbiddenError
      ? "use credentials that have grantAll, or an admin's API key"
      : "check the address or the stack's name, and read the api's log";
  return { name: 'api', state: 'failed', detail: (error as Error).message, remedy };
}

/** Further signals change nothing, so that an impatient second Ctrl-C leaves nothing behind. */
function stopSignal(): AbortSignal {
  const stop = new AbortController();
  // The checks all wait on it at once, and Node would take more than ten listeners for a leak.
  setMaxListeners(0, stop.signal);
  for (const name of STOP_SIGNALS) {
    process.on(name, () => {
      if (stop.signal.aborted) return;
      warn('stopping, and removing what the checks made');
      process.exitCode = 128 + constants.signals[name];
      stop.abort();
    });
  }
  return stop.signal;
}
