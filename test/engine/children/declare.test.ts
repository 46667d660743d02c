import { expect, it } from 'vitest';
import { MAX_CHILDREN } from '../../../lib/contract/children';
import { familyByHand, later } from './support';

it('a child whose name is taken is refused with the remedy', async () => {
  const s = await familyByHand([]);
  await s.put('taken', { schedule: { after: '1h' } });
  expect((await s.batch([later('taken')])).body.results[0].error.detail).toBe(
    'task "taken" exists, and is not a child of this run; give children names of their own, such as with the date',
  );
});

it('a batch that fills its family has all its other entries refused', async () => {
  const s = await familyByHand([later('a')]);
  const row = s.world.store.rows().find(({ key }) => key.sk === 'T#parent');
  s.world.store.write(row.key, {
    ...row,
    data: row.data.replace('"total":1', `"total":${MAX_CHILDREN - 1}`),
  });
  const results = await s.spawn(Array.from({ length: 60 }, (_, index) => later(`c-${index}`)));
  expect(results.filter((result) => result !== 409)).toEqual(['created']);
});
