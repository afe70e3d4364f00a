import { existsSync, statSync } from 'node:fs';
import { countBy } from '../../data/formats/sheet.js';
import type { LeftOut } from '../../data/known-texts.js';
import { hasLabelSets, type Labelled } from '../../data/labels.js';
import { levelSeparatorOf } from '../../data/levels.js';
import { listSome } from '../../data/list-some.js';
import { openOutput } from '../../data/output/file.js';
import type { OutputRow } from '../../data/output/table.js';
import { fieldsOf, type TextFields } from '../../data/pairs.js';
import { readPredictions } from '../../data/predictions.js';
import { spellLike } from '../../data/spellings.js';
import { labelsOf } from '../../data/split.js';
import { counted } from '../../reports/format.js';
import { type LoadOptions, openSavedModel } from '../../runs/saved-model.js';
import { checkLabelsNamed } from '../../runs/unnamed-labels.js';
import type { OutputOptions } from '../../storage/outputs.js';
import { UserError } from '../../support/errors.js';
import { onceEach } from '../../support/once-each.js';
import { type Reporter, silentReporter } from '../../support/reporter.js';
import { checkNotOwnData } from '../past.js';
import {
  type Effect,
  type Entry,
  effectOf,
  findingOf,
  type LeadMetric,
  type ModelResult,
  resultsOf,
} from './results.js';
import { examOfFile, examOfRuns, inspectModel, LABEL_OTHERS, type Model, reasonsToLeaveOut } from './rows.js';

export interface CompareOptions extends LoadOptions, OutputOptions {
  /** Two or more run folders, exports or files of predictions. The first is the baseline. */
  models: string[];
  /** A labelled file. Left out: the runs' own test rows. */
  data?: string;
  /** An `.xlsx`, `.csv` or `.tsv` file for the rows that changed. */
  out?: string;
}

export interface ChangedRow extends TextFields {
  /** Only with `data`: where the row is in it. */
  line?: number;
  /** Here and in `answers`, several labels have `|` between them. */
  label: string;
  /** In the order of `results`. */
  answers: string[];
  /** The same, against the baseline. Null where the answer is the baseline's. */
  effects: (Effect | null)[];
}

export interface Comparison {
  /** How many rows count. */
  rows: number;
  /** A row that any model has seen counts for none. Nor does a `suggested` test row, or one that a file leaves `unanswered`. */
  leftOut: LeftOut & { suggested: number; unanswered: number };
  /** The score that is tested. */
  metric: LeadMetric;
  finding: string;
  /** In the order of `models`. */
  results: ModelResult[];
  /** The rows on which the answers are not all the same. */
  changed: ChangedRow[];
}

/** Says which rows were left out and why. Empty if none was. */
export function describeLeftOut({ trained, nearCopies, dev, suggested, unanswered }: Comparison['leftOut']): string {
  return [
    trained > 0 && `${counted(trained, 'row')} that a model was trained on`,
    nearCopies > 0 && `${counted(nearCopies, 'near copy', 'near copies')} of training rows`,
    dev > 0 && `${counted(dev, 'row')} that a run had as dev`,
    suggested > 0 && `${counted(suggested, 'row')} that "data suggest" chose for being hard`,
    unanswered > 0 && `${counted(unanswered, 'row')} that a file has no prediction for`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Loads the model, and frees it again. Its labels take the spellings of the rows' `classes`. */
async function ask(
  { name, record }: Model,
  texts: string[],
  classes: string[],
  options: LoadOptions & { reporter: Reporter },
): Promise<Entry> {
  const saved = await openSavedModel(name, options);
  const classifier = await saved.load();
  try {
    const { task } = classifier;
    const respelt = (items: Labelled[]): Labelled[] =>
      saved.config.data.exactLabels ? items : spellLike(items, classes, name, silentReporter);
    const own = labelsOf(respelt(task.labels.map((label) => ({ label }))));
    if (record.isImported) checkLabelsNamed(task.labels, classes);
    if (!own.some((label) => classes.includes(label))) {
      throw new UserError(
        `${name} has none of the rows' classes (${listSome(classes)}), but ${listSome(own)}. Compare models of one ` +
          'task or, if the wrong column was read, add --set data.label=COLUMN.',
      );
    }
    options.reporter.info(`Predicting with ${name}.`);
    const answers = (await classifier.probabilities(texts, { cache: true })).map((row) => task.labelled(row));
    return { name, answers: respelt(answers), classes: own, isMultiLabel: task.leadMetric === 'microF1' };
  } finally {
    await classifier.dispose();
  }
}

function sheetOf(changed: ChangedRow[], names: string[], has: { line: boolean; pair: boolean }): OutputRow[] {
  const lay = (line: OutputRow[0], text: string, pair: string | undefined, ...rest: string[]): OutputRow => [
    ...(has.line ? [line] : []),
    text,
    ...(has.pair ? [pair] : []),
    ...rest,
  ];
  const ofEffects = names.slice(1).map((name) => (names.length > 2 ? `change: ${name}` : 'change'));
  return [
    lay('line', 'text', 'text_pair', 'label', ...names, ...ofEffects),
    ...changed.map(({ line, text, pair, label, answers, effects }) => {
      const place = { shown: `${line}`, json: `${line}`, number: line };
      return lay(place, text, pair, label, ...answers, ...effects.slice(1).map((effect) => effect ?? ''));
    }),
  ];
}

function checkNames(names: string[], data: unknown): void {
  if (!Array.isArray(names) || names.length < 2 || names.some((name) => typeof name !== 'string')) {
    throw new UserError('compare needs two or more run folders, exports or files of predictions, the baseline first.');
  }
  const missing = names.find((name) => !existsSync(name));
  if (missing !== undefined) throw new UserError(`There is no run folder, export or file of predictions ${missing}.`);
  if (data !== undefined && typeof data !== 'string') throw new UserError('data must be the path of a labelled file.');
}

/** Scores models on the same rows, which none was trained on, and tests each against the first. One is loaded at a time. */
export async function compare(options: CompareOptions): Promise<Comparison> {
  const { models: names, data, out, force, set } = options;
  checkNames(names, data);
  // Each model reads the file, and most have the same to say of it.
  const reporter = onceEach(options.reporter ?? silentReporter, (message) => message);
  const isModel = (name: string): boolean => statSync(name).isDirectory();
  const files = names.filter((name) => !isModel(name));
  if (data === undefined && files.length === names.length) {
    throw new UserError('Files of predictions need the true labels: give the labelled rows with --data FILE.');
  }
  const output = { command: 'compare', sheet: 'Changed rows', inputs: files.concat(data ?? []), force };
  const write = out === undefined ? undefined : await openOutput(out, output);
  const models: Model[] = [];
  for (const name of names.filter(isModel)) models.push(await inspectModel(name, data, { set, reporter }));
  if (out !== undefined) for (const { record } of models) await checkNotOwnData(out, record);
  const exam = await (data === undefined ? examOfRuns(models, reporter) : examOfFile(data, models, options, reporter));

  const predictions = new Map<string, (Labelled | undefined)[]>();
  for (const file of files) predictions.set(file, await readPredictions(file, exam, reporter));
  const isUnanswered = (at: number): boolean => [...predictions.values()].some((answers) => !answers[at]);
  // Such rows were picked for confusing one model, which any other then seems to beat.
  const isHard = (at: number): boolean => data === undefined && !!exam.rows[at].isSuggested;
  const reasons = reasonsToLeaveOut(exam).map(
    (reason, at) => reason ?? (isHard(at) ? 'suggested' : isUnanswered(at) ? 'unanswered' : undefined),
  );
  const counts = Object.fromEntries(countBy(reasons.filter(Boolean), String));
  const leftOut = { trained: 0, nearCopies: 0, dev: 0, suggested: 0, unanswered: 0, ...counts };
  const kept = <Item>(items: Item[]): Item[] => items.filter((_, at) => !reasons[at]);
  const rows = kept(exam.rows);
  if (rows.length === 0)
    throw new UserError(`No row is left to compare on. Left out: ${describeLeftOut(leftOut)}.\n${LABEL_OTHERS}`);
  if (files.length > 0)
    reporter.info(
      'A file of predictions does not say what its tool was trained on: see that it was none of these rows.',
    );
  if (rows[0].isSuggested) {
    reporter.warn(
      `${data}: "data suggest" chose these rows for confusing one model, which will look worse than it is.`,
    );
  }
  if (leftOut.unanswered > 0) {
    reporter.warn(
      `Rows with no prediction count for no model. If a tool skipped the hard ones, that flatters it: ${leftOut.unanswered}`,
    );
  }

  const entries: Entry[] = [];
  for (const name of names) {
    const at = models.findIndex((model) => model.name === name);
    if (at < 0) entries.push({ name, answers: kept(predictions.get(name) as Labelled[]) });
    else entries.push(await ask(models[at], kept(exam.views[at].texts), labelsOf(rows), { set, reporter }));
  }
  const metric = hasLabelSets(rows) || entries.some(({ isMultiLabel }) => isMultiLabel) ? 'microF1' : 'accuracy';
  const results = resultsOf(rows, entries, metric, levelSeparatorOf(exam.settings));
  const changed = rows.flatMap((row, at): ChangedRow[] => {
    const answers = entries.map((entry) => entry.answers[at]);
    const effects = answers.map((answer) => effectOf(row, answers[0], answer) ?? null);
    if (!effects.some(Boolean)) return [];
    const line = data === undefined ? {} : { line: row.line };
    return [{ ...line, ...fieldsOf(row.text), label: row.label, answers: answers.map(({ label }) => label), effects }];
  });
  await write?.(sheetOf(changed, names, { line: data !== undefined, pair: 'pair' in fieldsOf(rows[0].text) }));
  return { rows: rows.length, leftOut, metric, finding: findingOf(results, metric, rows.length), results, changed };
}
