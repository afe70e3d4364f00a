import { classifierKindOf } from '../classifiers/registry.js';
import type { Config } from '../config/schema.js';
import type { Dataset } from '../data/dataset.js';
import { openInput } from '../data/input.js';
import { type ColumnListener, readByColumns, rememberColumns } from '../data/remembered-columns.js';
import { located } from '../data/root.js';
import { newTextsOf } from '../data/unlabelled.js';
import { randomStream, shuffled } from '../support/random.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import type { DataOrigin } from './record.js';

/** Each goes through BERT, and more than this add little. */
const MOST_USED = 10_000;

/** Adds the texts of `data.unlabelled`, if the model learns from them. They are read by the labelled file's columns. */
export async function withUnlabelled<Data extends { dataset: Dataset; origin: DataOrigin }>(
  data: Data,
  { data: settings, model }: Config,
  reporter: Reporter,
): Promise<Data> {
  const { dataset, origin } = data;
  if (!settings.unlabelled || dataset.unlabelled || !classifierKindOf(model).isForFewLabels) return data;
  const path = located(settings.unlabelled);
  let { columns } = origin;
  const onColumns: ColumnListener['onColumns'] = (taken) => {
    columns ??= rememberColumns(taken);
  };
  // With no labelled file, the settings that tell how to read one are meant for this.
  const options = dataset.train.length > 0 ? {} : { ...settings, onColumns };
  const input = await readByColumns(options, origin.columns ?? {}, reporter, (own) => openInput(path, own, reporter));
  const texts = await newTextsOf(input, { name: 'data.unlabelled', path }, dataset, reporter);
  if (texts.length > MOST_USED) {
    reporter.info(`${path}: using a sample of ${formatCount(MOST_USED)} of its ${formatCount(texts.length)} texts`);
  }
  const unlabelled = shuffled(texts.sort(), randomStream(settings.splitSeed, 'unlabelled')).slice(0, MOST_USED);
  return { ...data, dataset: { ...dataset, unlabelled }, origin: { ...origin, columns } };
}
