// The rows on which models are compared: those of a file, or else their own test rows, less all that any has seen.
import { loadConfig } from '../../config/load.js';
import { learnBoilerplate } from '../../data/boilerplate.js';
import { type Dataset, fingerprint } from '../../data/dataset.js';
import { isFolder } from '../../data/formats/folder.js';
import { placeOf } from '../../data/formats/sheet.js';
import { KnownTexts, type LeftOut } from '../../data/known-texts.js';
import { levelSeparatorOf, withoutAncestors } from '../../data/levels.js';
import type { TableOptions } from '../../data/open-sheet.js';
import type { Predicted } from '../../data/predictions.js';
import { type ColumnsTaken, rememberColumns } from '../../data/remembered-columns.js';
import { type Row, readTable, textsOf } from '../../data/table.js';
import { reloadData, storedTextsOf, trainingTextsOf } from '../../runs/data.js';
import { columnsOf, type RunRecord } from '../../runs/record.js';
import { type LoadOptions, openSavedModel } from '../../runs/saved-model.js';
import { UserError } from '../../support/errors.js';
import { type Reporter, silentReporter } from '../../support/reporter.js';
import { earlierDataOf, hasPart, ownRowsOf } from '../past.js';

/** What is kept of a model while the others are open: none of its weights. */
export interface Model {
  name: string;
  record: RunRecord;
  trained: KnownTexts;
  /** Only with no file: its own rows, or why they cannot be had. */
  own?: Dataset | string;
  /** Only with a file: that, read by this model's columns. */
  read?: Predicted;
}

export interface Exam extends Predicted {
  /** For each model: the rows' texts as it reads them, and those that must not count for it. */
  views: { texts: string[]; seen: KnownTexts }[];
}

export const LABEL_OTHERS =
  'Label some rows that none of them has seen, chosen at random, and give them with --data FILE.';

async function readLabelled(path: string, options: TableOptions, reporter: Reporter): Promise<Predicted> {
  let table: ColumnsTaken | undefined;
  const onColumns = (taken: ColumnsTaken): void => {
    options.onColumns?.(taken);
    table = taken;
  };
  const { rows, unlabelled } = await readTable(path, { ...options, onColumns }, reporter);
  const doubt = (await isFolder(path))
    ? `${path} is a folder, whose rows have no order`
    : unlabelled.length > 0 && `some rows of ${path} have no label, and it may have skipped those or not`;
  return {
    rows: withoutAncestors(rows, levelSeparatorOf(options)),
    settings: options,
    columns: table && rememberColumns(table),
    source: doubt || (table ?? { path, rows: [] }),
  };
}

export async function inspectModel(
  name: string,
  data: string | undefined,
  options: LoadOptions & { reporter: Reporter },
): Promise<Model> {
  const { reporter } = options;
  const saved = await openSavedModel(name, options).catch((cause) => {
    if (!(cause instanceof UserError)) throw cause;
    throw new UserError(cause.message.replace('Give --checkpoint', 'Give compare'), { cause });
  });
  const stored = storedTextsOf(saved.files);
  const own = data === undefined || !stored ? await ownRowsOf(saved) : undefined;
  const trained = stored ?? (typeof own === 'object' ? trainingTextsOf(own) : undefined);
  if (!trained) reporter.warn(`Rows that ${name} was trained on cannot be left out, and would raise its score: ${own}`);
  const model = { name, record: saved.record, trained: trained ?? KnownTexts.none };
  if (data === undefined) return { ...model, own };
  return { ...model, read: await saved.readOther((columns) => readLabelled(data, columns, reporter)) };
}

/** Each model reads its own columns of texts, but the labels must be the same. */
export async function examOfFile(
  data: string,
  models: Model[],
  { set }: LoadOptions,
  reporter: Reporter,
): Promise<Exam> {
  if (models.length === 0) {
    const settings = (await loadConfig({ config: {}, set })).config.data;
    return { ...(await readLabelled(data, { ...settings, pairing: 'allowed' }, reporter)), views: [] };
  }
  const reads = models.map(({ read }) => read as Predicted);
  const [first] = reads;
  for (const [at, { rows }] of reads.entries()) {
    const differs = (row: Row, other?: Row): boolean => row.label !== other?.label || row.line !== other.line;
    const odd = first.rows.find((row, place) => differs(row, rows[place])) ?? rows[first.rows.length];
    if (!odd) continue;
    throw new UserError(
      `${placeOf(data, { line: odd.line ?? 1, file: odd.file })}: ${models[0].name} and ${models[at].name} read different ` +
        'labels here, each as in its training; say how for all, with --set data.label=COLUMN or data.labelSeparator',
    );
  }
  return { ...first, views: models.map(({ trained }, at) => ({ texts: textsOf(reads[at].rows), seen: trained })) };
}

/** An export has only a fingerprint of its dev rows. Another of the runs may have them, or have gone on from them. */
async function devRowsOf({ name, record, own }: Model, runs: (Model & { own: Dataset })[]): Promise<Row[]> {
  if (typeof own === 'object') return own.dev;
  if (!hasPart(record, 'dev')) return [];
  const isSame = ({ dev }: Dataset): boolean => fingerprint(dev) === record.fingerprints.dev;
  for (const run of runs) {
    if (isSame(run.own)) return run.own.dev;
    for (const earlier of earlierDataOf(run.record)) {
      const { dataset } = await reloadData(earlier, earlier.data, silentReporter);
      if (isSame(dataset)) return dataset.dev;
    }
  }
  throw new UserError(
    `The dev rows of ${name} must not count, and cannot be had: ${own}\nGive its run folder, with its data as it was, ` +
      'or give labelled rows with --data FILE.',
  );
}

function whyNoTest({ name, own }: Model): string {
  if (typeof own === 'string') return `${name}: ${own}`;
  return `${name} ${own?.isUnsplit ? 'had few labels, and so was trained on them all' : 'has no test rows'}`;
}

/** The test rows of all the runs. Where several have a text, the label of the run that went on from the other counts. */
export async function examOfRuns(models: Model[], reporter: Reporter): Promise<Exam> {
  const runs = models
    .filter((model): model is Model & { own: Dataset } => typeof model.own === 'object')
    .reverse()
    .sort((a, b) => earlierDataOf(b.record).length - earlierDataOf(a.record).length);
  const labels = new Map<string, string>();
  let relabelled = 0;
  const rows = runs.flatMap(({ own: { test } }) => {
    const added = test.filter(({ text }) => !labels.has(text));
    relabelled += test.filter(({ text, label }) => (labels.get(text) ?? label) !== label).length;
    for (const { text, label } of added) labels.set(text, label);
    return added;
  });
  if (rows.length === 0) {
    const reasons = models.map((model) => `\n  ${whyNoTest(model)}`).join('');
    throw new UserError(`There are no held-out rows to compare on.${reasons}\n${LABEL_OTHERS}`);
  }
  const [{ name, record }] = runs;
  const unlike = models.find((model) => !model.record.isImported && !model.record.isPairs !== !record.isPairs);
  if (unlike)
    throw new UserError(`Of ${name} and ${unlike.name}, only one reads pairs of texts, so they share no rows.`);
  if (relabelled > 0)
    reporter.warn(`Test rows that the runs label differently, where the later run's label counts: ${relabelled}`);
  const texts = textsOf(rows);
  const views: Exam['views'] = [];
  for (const model of models)
    views.push({ texts, seen: model.trained.forPart('test', { dev: await devRowsOf(model, runs) }) });
  return {
    rows,
    views,
    settings: record.config.data,
    columns: columnsOf(record),
    source: 'only the rows of a file that is given with --data have one',
  };
}

/** For each row, the gravest reason that any model gives to leave it out. */
export function reasonsToLeaveOut({ rows, views }: Exam): (keyof LeftOut | undefined)[] {
  const found = views.map(({ texts, seen }) => {
    const around = learnBoilerplate(texts);
    return texts.map((text) => seen.match(text, around));
  });
  const reasons = ['trained', 'nearCopies', 'dev'] as const;
  return rows.map((_, at) => reasons.find((reason) => found.some((own) => own[at] === reason)));
}
