import { expect, it } from 'vitest';
import { simulate } from './simulate';

const QUICK = Array.from({ length: 40 }, (_, index) => index + 1);

/** Each of these has failed at some time. */
const REGRESSIONS = [
  225, 315, 336, 499, 500, 667, 1211, 1398, 1467, 1492, 1599, 2464, 3117, 4912, 5984, 7281, 7910, 8252, 8958,
  9929, 20829, 32481, 34220, 35053, 37982, 50957, 56331, 63749,
];

it.each([...new Set([...QUICK, ...REGRESSIONS])])('keeps every guarantee with seed %i', async (seed) => {
  const { problems, starts } = await simulate(seed);
  expect(problems, `replay it with: npm run sim -- --replay ${seed}`).toEqual([]);
  expect(starts).toBeGreaterThan(0);
});

it('tells the same story from the same seed', async () => {
  const story = async () => {
    const lines: string[] = [];
    await simulate(7, (line) => lines.push(line));
    return lines;
  };
  const first = await story();
  expect(first.length).toBeGreaterThan(100);
  expect(await story()).toEqual(first);
});
