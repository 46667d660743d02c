import { afterAll, beforeAll, expect, test } from 'vitest';
import { closedUrl, stubApi } from '../../client/stub-api';
import { eventually, type LocalMode, startLocal } from '../../e2e/harness';
import { runCli, startCli } from '../run-cli';
import { describeStacksReply } from '../stub-stack';

let local: LocalMode;
beforeAll(async () => {
  local = await startLocal({ args: ['--look-ahead', '3s'] });
});
afterAll(() => local?.stop());

const namesIn = async (path) => (await local.request('GET', path)).body.items.map(({ name }) => name);

async function expectNothingLeft() {
  expect([await namesIn('/v1/tasks'), await namesIn('/v1/queues')]).toEqual([[], ['default']]);
}

test('local mode passes', async () => {
  const { code, stdout, stderr } = await runCli(['verify', '--url', local.url, '--tolerance', '2m']);
  expect(stdout.split('\n').filter((line) => !/^\S+ +ok /.test(line))).toEqual([
    'concurrency  unchecked  needs --stack',
    '',
  ]);
  expect(stdout).toMatch(/^tick +ok +due in 9s, started \d+ ms late$/m);
  expect(stderr).toMatch(/^escapement: this takes 9s,.*\n$/);
  expect(code).toBe(0);
  await expectNothingLeft();
}, 180_000);

test('Ctrl-C, even twice, removes what it made', async () => {
  const { child, ended } = startCli(['verify', '--url', local.url, '--json']);
  await eventually(async () => expect(await namesIn('/v1/queues')).not.toHaveLength(1));
  child.kill('SIGINT');
  child.kill('SIGINT');
  const { code, stdout } = await ended;
  expect({ code, healthy: JSON.parse(stdout).healthy }).toEqual({ code: 130, healthy: false });
  await expectNothingLeft();
});

test('an API that is not there is a failed check, with a remedy', async () => {
  expect(await runCli(['verify', '--url', await closedUrl()])).toMatchObject({
    code: 4,
    stdout: expect.stringMatching(/^api +FAILED +cannot reach.*\n +Remedy: /),
  });
});

const DENIED = { status: 403, headers: { 'x-amzn-errortype': 'AccessDeniedException' } };

test.each([
  [{}, 0, /^$/],
  [{ limit: 10 }, 1, /^concurrency failed: the account may run 10 functions .*Service Quotas/],
  [{ reserved: 0 }, 1, /^concurrency failed: tick has a reserved .*delete-function-concurrency/],
  [{ schedule: 'DISABLED' }, 1, /^heartbeat failed: beat is disabled.*enable/],
  [{ denied: true }, 0, /^concurrency unchecked: needs lambda:GetAccountSettings/],
])('with a stack, %j gives exit code %i', async (account, expectedCode, notOk) => {
  const { limit = 1000, reserved, schedule = 'ENABLED', denied } = account;
  const aws = await stubApi(({ url, text }) => {
    if (text.includes('DescribeStacks'))
      return {
        body: describeStacksReply({ ApiUrl: local.url, HeartbeatName: 'beat', FunctionNames: 'api,tick' }),
      };
    if (denied) return DENIED;
    if (url === '/schedules/beat') return { body: { State: schedule } };
    if (url.includes('account-settings'))
      return {
        body: { AccountLimit: { ConcurrentExecutions: limit, UnreservedConcurrentExecutions: limit } },
      };
    return { body: { ReservedConcurrentExecutions: url.includes('/tick/') ? reserved : undefined } };
  });
  const { code, stdout } = await runCli(
    ['verify', '--stack', 'S', '--only', 'heartbeat,concurrency', '--json'],
    {
      env: { AWS_ENDPOINT_URL: aws.url },
    },
  );
  const lines = JSON.parse(stdout)
    .checks.filter(({ state }) => state !== 'ok')
    .map(({ name, state, detail, remedy }) => `${name} ${state}: ${detail} ${remedy}`);
  expect({ code, notOk: lines.join('\n') }).toEqual({
    code: expectedCode,
    notOk: expect.stringMatching(notOk),
  });
});
