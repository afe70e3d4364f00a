import { countLabels } from '../../data/labels.js';
import { listSome } from '../../data/list-some.js';
import { UserError } from '../../support/errors.js';
import { formatCount } from '../../support/units.js';
import { requireTask } from '../../tasks/registry.js';
import type { Job } from '../learner.js';

/** The fit takes time as the cube of this, and a network is the better model long before it. */
const MOST_ROWS = 4000;
/** With no labels, the texts must show what is usual, and give each class some of its own. */
const FEWEST_TEXTS_A_CLASS = 10;

export function checkFewLabels({ task, dataset }: Pick<Job, 'task' | 'dataset'>): void {
  const { train, unlabelled = [], descriptions } = dataset;
  const { labels } = task;
  if (train.length + labels.length > MOST_ROWS) {
    throw new UserError(
      `model.type prompt is for few labels: at most ${formatCount(MOST_ROWS)} training rows and classes together, and ` +
        `there are ${formatCount(train.length + labels.length)}. Leave model.type unset, or set data.maxTrainRows.`,
    );
  }
  if (unlabelled.length > 0) requireTask(task, ['single-label'], 'data.unlabelled', 'Leave it unset.');
  const counts = countLabels(train);
  const unknowable = labels.filter(
    (label) => !counts.has(label) && !/\p{L}/u.test(label + (descriptions?.get(label) ?? '')),
  );
  if (unknowable.length > 0) {
    throw new UserError(
      `Nothing says what the classes ${listSome(unknowable)} mean: they have no training rows, and no words in their ` +
        'names. Give data.classes a file with each class and then its description, or label some rows.',
    );
  }
  const wanted = FEWEST_TEXTS_A_CLASS * labels.length;
  if (train.length === 0 && unlabelled.length < wanted) {
    throw new UserError(
      `With no labels, ${labels.length} classes need at least ${wanted} distinct texts to learn from, and there are ` +
        `${unlabelled.length}. Give them with --set data.unlabelled=FILE: a few thousand are best.`,
    );
  }
}
