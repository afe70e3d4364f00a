// What a trained model has seen, as far as its checkpoint and its data files still tell.
import { type Dataset, fingerprint } from '../data/dataset.js';
import { checkApart } from '../data/output/file.js';
import { located } from '../data/root.js';
import { findRowsBeside } from '../runs/data.js';
import type { DataOrigin, RunRecord } from '../runs/record.js';
import type { SavedModel } from '../runs/saved-model.js';

/** The run's rows, or else why they cannot be had. Among several runs, an override of a path may be meant for another. */
export async function ownRowsOf({ record, config }: SavedModel): Promise<Dataset | string> {
  const found = await findRowsBeside(record, record.config.data);
  return typeof found === 'string' ? findRowsBeside(record, config.data) : found;
}

/** Whether the run is known to have had rows in this part. */
export function hasPart({ fingerprints, isImported }: RunRecord, part: 'dev' | 'test'): boolean {
  return !isImported && fingerprints[part] !== fingerprint([]);
}

/** The data of the runs that this one went on from, the latest first. */
export function earlierDataOf({ earlier }: DataOrigin): NonNullable<DataOrigin['earlier']>[] {
  return earlier ? [earlier, ...earlierDataOf(earlier)] : [];
}

/** A run reads its files again, so not even `force` may replace one: it would be the last round's labels, as often as not. */
export async function checkNotOwnData(output: string, record: RunRecord): Promise<void> {
  for (const { data } of [record.config, ...earlierDataOf(record)]) {
    for (const path of [data.path, data.train, data.dev, data.test]) {
      if (path) await checkApart(output, located(path), "the model's own data");
    }
  }
}
