import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { build } from 'esbuild';
import { BREAKS, type Break } from './breaks';
import type { Violation } from './referee/referee';

const MAX_SEEDS = 1000;

/** The simulator on a broken copy of the engine. The source is left as it is. */
async function brokenSimulator({ file, edit }: Break, outfile: string) {
  const target = path.join(__dirname, '../../lib', file);
  const parts = readFileSync(target, 'utf8').split(edit[0]);
  if (parts.length === 1) throw new Error(`lib/${file} no longer has: ${edit[0]}`);
  await build({
    entryPoints: [path.join(__dirname, 'simulate.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    logLevel: 'error',
    plugins: [
      {
        name: 'break',
        setup: ({ onLoad }) =>
          onLoad({ filter: /\.ts$/ }, (loading) =>
            loading.path === target ? { contents: parts.join(edit[1]), loader: 'ts' } : undefined,
          ),
      },
    ],
  });
  return (require(outfile) as typeof import('./simulate')).simulate;
}

/** The first seed on which the broken guarantee itself is reported, since a crash would prove less. */
async function firstCatch(one: Break, outfile: string) {
  const simulate = await brokenSimulator(one, outfile);
  const { firstSeed = 1 } = one;
  for (let seed = firstSeed; seed < firstSeed + MAX_SEEDS; seed++) {
    const { problems } = await simulate(seed).catch(() => ({ problems: [] }));
    if (problems.some((problem) => (problem as Violation).guarantee === one.guarantee)) return seed;
  }
  return undefined;
}

/** An argument picks breaks by a regular expression, such as `^8` or `seat`. */
async function main() {
  const folder = mkdtempSync(path.join(tmpdir(), 'escapement-breaks-'));
  try {
    for (const [index, one] of BREAKS.entries()) {
      if (!new RegExp(process.argv[2] ?? '').test(`${one.guarantee}: ${one.what}`)) continue;
      const seed = await firstCatch(one, path.join(folder, `${index}.cjs`));
      console.log(`${one.guarantee}: ${one.what}: ${seed ? `caught by seed ${seed}` : 'NOT CAUGHT'}`);
      if (!seed) process.exitCode = 1;
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

main();
