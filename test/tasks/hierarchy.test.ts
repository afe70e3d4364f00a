import { expect, test } from 'vitest';
import { withLevels } from '../../src/tasks/hierarchy.js';
import { multiLabel } from '../../src/tasks/multi-label.js';

test('a multi-label hierarchy is scored on the answers that it gives, which leave out ancestors', () => {
  const task = withLevels(multiLabel(['物流', '物流##延误', '退款']), '##');
  const both = Float32Array.of(0.9, 0.8, 0.1);
  expect(task.decide(both).labels).toEqual(['物流##延误']);
  expect(task.score([both], [{ label: '物流##延误' }])).toMatchObject({ accuracy: 1, microF1: 1 });
  expect(task.score([both], [{ label: '物流' }])).toMatchObject({ accuracy: 0, microF1: 0 });
});
