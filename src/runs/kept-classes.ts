// Whether new rows alone can carry on the classes of a trained model.
import type { DataFile } from '../data/dataset.js';
import { countLabels } from '../data/labels.js';
import { listSome } from '../data/list-some.js';
import { labelsOf, mergeDuplicates } from '../data/split.js';
import { UserError } from '../support/errors.js';

/** Fewer distinct texts than this cannot both teach a class and score it. */
const FEWEST_TO_KEEP = 10;
/** A new class with over this many times the texts of an old one crowds it out. */
const CROWDING_RATIO = 5;

/** Stops a run that would unlearn some of `classes`. `problem` says why their old rows are not there. */
export function checkClassesKept(
  classes: string[],
  [{ path, rows }]: DataFile[],
  problem: string,
  hadRows = true,
): void {
  const counts = countLabels(mergeDuplicates(rows).rows);
  const old = new Set(classes);
  const largestNew = [...counts].reduce((most, [label, count]) => (old.has(label) ? most : Math.max(most, count)), 0);
  const wanted = Math.max(FEWEST_TO_KEEP, Math.ceil(largestNew / CROWDING_RATIO));
  const lost = classes.filter((label) => (counts.get(label) ?? 0) < wanted);
  if (lost.length === 0) return;
  throw new UserError(
    `${problem}\nWithout them it would unlearn ${listSome(lost)}. ${hadRows ? 'Put its data back as it was, or give' : 'Give'} ${path} at ` +
      `least ${wanted} distinct texts of each old class: all the old rows, if you have them.` +
      (counts.size > 1 ? ' To let those classes go, add --set training.replay=false.' : ''),
  );
}

/** A model that learns from one class gives it to every text, and scores 100% for that. */
export function checkSeveralClasses([{ path, rows }]: DataFile[]): void {
  const labels = labelsOf(rows);
  if (labels.length !== 1) return;
  throw new UserError(
    `${path} has only the class ${listSome(labels)}, and with training.replay=false no old row joins it, so the model ` +
      'would give that class to every text. Add rows of the old classes, or leave training.replay on.',
  );
}
