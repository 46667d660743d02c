import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { ENV } from '../lib/aws/environment';
import { readRelayed } from '../lib/aws/hook-relay';
import { signingSecrets } from '../lib/aws/signing-secret';
import { RawJson } from '../lib/contract/json';
import type { Envelope } from '../lib/contract/run';
import type { Outcome } from '../lib/core/runs/outcome';
import type { Invocation } from '../lib/engine/dispatch/invocation';
import { openSecret } from '../lib/engine/secrets/read';
import { handleBatch } from '../lib/engine/workers/batch';
import { execute } from '../lib/engine/workers/execute';
import { createTargets } from '../lib/targets';
import { reachOf } from '../lib/targets/address-guard';
import { createUserCode, type HandlersBundle, type UserCode } from './executor-handlers';
import { createRuntime, telemetry } from './runtime';

export interface Executor {
  handler(event: SQSEvent): Promise<SQSBatchResponse>;
  /** For local mode, which refuses to start if the handlers module cannot be loaded. */
  warmUp(): Promise<void>;
  /** For local mode, which waits for invocations when it stops: asks them to end once their calls have. */
  drain(): void;
  /** For local mode, where a handler stands in for a registered target. The payload is JSON text. */
  standIn(
    event: { name: string; envelope: Envelope<string> },
    context: { signal: AbortSignal },
  ): Promise<Outcome>;
  /** For local mode, which replaces an executor when the handlers change: ends its processes. */
  close(): Promise<void>;
}

export function createExecutor(bundle?: HandlersBundle): Executor {
  const { handlers, hooks }: UserCode = bundle ? createUserCode(bundle, () => engine) : {};
  const { engine, invocation, registry, inboxOf } = createRuntime(hooks);
  const warm = Promise.all([handlers?.warmUp(), hooks?.warmUp()]);
  // Reported and not thrown, since an executor that cannot start runs no task of any kind.
  warm.catch((error: unknown) => telemetry.logFault('crashed', 'starting the handlers', error));
  const targets = createTargets({
    now: Date.now,
    reach: reachOf(process.env[ENV.allowPrivateTargets] === 'true', process.env),
    addresses: registry.addresses,
    signingSecrets: signingSecrets(process.env, {
      now: Date.now,
      onRefreshError: (error) =>
        telemetry.observe({ type: 'deferred', doing: 'refreshing the signing secret', error }),
    }),
    openSecret: (user, name) => openSecret(engine, user, name),
    handlers,
    writeLog: (fields) => telemetry.log('INFO', 'log', fields),
  });

  const freeProcesses = handlers && ((): number => handlers.freeProcesses);

  async function handle(body: string, own: Invocation): Promise<void> {
    const relayed = readRelayed(body);
    if (relayed) for (const event of relayed) hooks?.run(event);
    else await execute(engine, body, own);
  }

  return {
    handler: ({ Records }) =>
      invocation(async () => {
        const inbox = inboxOf(Records);
        const failed = await handleBatch(engine, {
          messages: Records,
          inbox,
          targets,
          handle,
          freeProcesses,
        });
        await handlers?.flush();
        return inbox.answer(engine, failed);
      }),
    warmUp: async () => void (await warm),
    drain: () => engine.stopping.abort(),
    close: async () => void (await Promise.all([handlers?.stop(), hooks?.stop()])),
    standIn: ({ name, envelope }, { signal }) =>
      invocation(async () => {
        const send = await targets.prepare({ type: 'handler', name }, envelope.user);
        return send({
          envelope: { ...envelope, payload: new RawJson(envelope.payload) },
          deliveryId: envelope.runId,
          startKey: envelope.runId,
          signal,
        });
      }),
  };
}
