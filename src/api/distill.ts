import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Classifier } from '../classifiers/classifier.js';
import { scoreRows } from '../classifiers/scoring.js';
import { studentLearner } from '../classifiers/student/learn.js';
import { soften } from '../classifiers/student/lessons.js';
import { DISTILLING_DEFAULTS, type StudentSettings } from '../classifiers/student/settings.js';
import { folderOfTeacher, withMemory } from '../classifiers/student/teacher.js';
import { wordsToAsk } from '../classifiers/student/words.js';
import { formatConfig, loadConfig } from '../config/load.js';
import { type Overrides, readOverrides } from '../config/overrides.js';
import type { PluginOptions } from '../config/plugins.js';
import type { Config } from '../config/schema.js';
import type { Dataset } from '../data/dataset.js';
import { openInput } from '../data/input.js';
import { KnownTexts } from '../data/known-texts.js';
import { listSome } from '../data/list-some.js';
import { located } from '../data/root.js';
import { trainingSourceOf } from '../data/settings.js';
import { PARTS } from '../data/split.js';
import { textsOf } from '../data/table.js';
import { newTextsOf } from '../data/unlabelled.js';
import type { FitContext } from '../features/features.js';
import { type RunData, reloadData, storedTextsOf, trainingTextsOf } from '../runs/data.js';
import { NO_TRAINING_ROWS } from '../runs/open-trained.js';
import { fingerprintsOf, recordOf } from '../runs/record.js';
import { storeRouter } from '../runs/routing.js';
import { openSavedModel, type SavedModel } from '../runs/saved-model.js';
import { checkLabelsNamed } from '../runs/unnamed-labels.js';
import { BEST, listSteps } from '../storage/checkpoint.js';
import { CONFIG, NETWORK, RECORD, readJson, TRAINED } from '../storage/checkpoint-files.js';
import { RunFolder } from '../storage/run-folder.js';
import { UserError, unlessAborted } from '../support/errors.js';
import { onceEach } from '../support/once-each.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import type { Scores } from '../tasks/evaluation/metrics.js';
import { taskOf } from '../tasks/registry.js';
import type { Task, TaskState } from '../tasks/task.js';

export interface DistillOptions extends PluginOptions {
  /** The teacher: a run folder, or its `best` or `step-N` folder. */
  checkpoint: string;
  /** The student's run folder. */
  out: string;
  /** More texts, in any form that `predictFile` reads. Left out: the teacher's `data.unlabelled`. */
  unlabelled?: string;
  /** `model.*`, `seed` and `text.maxCharacters` are the student's. The rest is as for opening the teacher. */
  set?: Overrides;
  reporter?: Reporter;
  /** On abort, `distill` rejects with an `InterruptedError`. The teacher's answers so far are kept. */
  signal?: AbortSignal;
}

/** Null for a split with no rows that neither model was trained on. */
type SplitScores = Record<'dev' | 'test', Scores | null>;

export interface DistillResult {
  /** The student's run folder. */
  checkpoint: string;
  seconds: number;
  /** What the student has learnt from. `words` are those of the other texts, each asked about alone. */
  texts: { train: number; unlabelled: number; words: number };
  teacher: SplitScores;
  student: SplitScores;
}

type StudentConfig = Config & { model: StudentSettings };

const OF_STUDENT = /^(model(\..*)?|seed|text\.maxCharacters)$/;
const CONFIG_NOTE = '# A distilled model. "acbilstm train" with this file would learn from the labels alone.\n';

function splitOverrides(set: Overrides): Record<'student' | 'teacher', Overrides> {
  const parts: Record<'student' | 'teacher', Record<string, unknown>> = { student: {}, teacher: {} };
  for (const { key, value } of readOverrides(set)) {
    if (key.startsWith('training.')) {
      throw new UserError(`--set ${key}: a student's settings are under model, as in --set model.epochs=5`);
    }
    parts[OF_STUDENT.test(key) ? 'student' : 'teacher'][key] = value;
  }
  return parts;
}

/** It has the teacher's data, so `evaluate` scores both on the same rows. */
async function studentConfig({ seed, data, text }: Config, set: Overrides): Promise<StudentConfig> {
  const model = { type: 'student', ...DISTILLING_DEFAULTS } as const;
  const { config } = await loadConfig({
    config: { seed, data, text: { maxCharacters: text.maxCharacters }, model },
    set,
  });
  if (config.model.type === model.type) return { ...config, model: config.model };
  throw new UserError(`--set model.type: distill trains a "student", not a "${config.model.type}"; leave it out`);
}

/** A teacher from transformers has no data of its own, so the user's stands in for it. */
async function dataForImported({ config: { data }, record, files }: SavedModel, reporter: Reporter): Promise<RunData> {
  if (!trainingSourceOf(data)) {
    throw new UserError(`Distilling needs labelled texts, and ${NO_TRAINING_ROWS}. Add --set data.path=FILE.`);
  }
  const read = await reloadData(record, data, reporter);
  const { labels, takes } = taskOf(readJson<TaskState>(files, NETWORK));
  checkLabelsNamed(labels, read.dataset.labels);
  if (!PARTS.every((part) => read.dataset[part].every(takes))) {
    throw new UserError(
      'The teacher gives one label a text, and some rows have several, or none. Teach it those with train --from.',
    );
  }
  const unknown = read.dataset.labels.filter((label) => !labels.includes(label));
  if (unknown.length > 0) {
    throw new UserError(
      `The teacher lacks the data's classes ${listSome(unknown)}. Leave their rows out, or teach it them with train --from.`,
    );
  }
  reporter.warn(`Both scores may be too high: ${NO_TRAINING_ROWS}, so any in dev or test will count.`);
  return read;
}

async function teachersData(saved: SavedModel, reporter: Reporter): Promise<RunData> {
  const { config, record } = saved;
  if (record.isImported) return dataForImported(saved, reporter);
  const cure = "Distilling needs the teacher's data. If that has moved, say where, as in --set data.path=FILE.";
  const data = await reloadData(record, config.data, reporter).catch((error) => {
    throw error instanceof UserError ? new UserError(`${error.message}\n${cure}`) : error;
  });
  const found = fingerprintsOf(data.dataset);
  const changed = (['dev', 'test'] as const).find((split) => found[split] !== record.fingerprints[split]);
  if (!changed) return data;
  throw new UserError(
    `The ${changed} rows have changed since the teacher was trained, and may now include its training rows. ` +
      'Put the data back as it was, and give new texts with --unlabelled.',
  );
}

/** Those of the option, or else those that the teacher's run names. */
async function readUnlabelled(
  given: string | undefined,
  teacher: SavedModel,
  dataset: Dataset,
  reporter: Reporter,
): Promise<string[]> {
  const { unlabelled } = teacher.config.data;
  const path = given ?? (unlabelled && located(unlabelled));
  if (path === undefined) return [];
  const input = await teacher.readOther((columns) => openInput(path, columns, reporter));
  return newTextsOf(input, { name: given === undefined ? 'data.unlabelled' : '--unlabelled', path }, dataset, reporter);
}

async function openUnused(out: string, reporter: Reporter): Promise<RunFolder> {
  // Opened as for resuming, since the refusal of `train` names a flag that this command does not have.
  const run = await RunFolder.open(resolve(out), { resume: true }, reporter);
  if (!existsSync(join(run.folder, BEST)) && (await listSteps(run.folder)).length === 0) return run;
  await run.close();
  throw new UserError(`${run.folder} already holds a model. Choose another folder with --out, or delete it.`);
}

async function scoreSplits(classifier: Classifier, dataset: Dataset, trained: KnownTexts): Promise<SplitScores> {
  const scoresOf = async (part: 'dev' | 'test'): Promise<Scores | null> =>
    (await scoreRows(classifier, dataset[part], trained.forPart(part, dataset)))?.scores ?? null;
  return { dev: await scoresOf('dev'), test: await scoresOf('test') };
}

/** All that is wanted of the teacher, so that its memory is free before the student trains. */
async function consult(
  saved: SavedModel,
  name: string,
  { dataset, trained }: { dataset: Dataset; trained: KnownTexts },
  newTexts: string[],
  context: FitContext,
): Promise<{ task: Task; answers: Float32Array[]; scores: SplitScores }> {
  const loaded = await unlessAborted(saved.load(), context.signal);
  try {
    const teacher = await withMemory(loaded, { folder: folderOfTeacher(saved.files), name }, context);
    // The memory has only a blend's own answers, and not those of its parts.
    const scores = await scoreSplits(loaded.withParts ? loaded : teacher, dataset, trained);
    // Training has cached the vectors of its own rows. Those of new texts would take gigabytes, for one use.
    const onTrain = await teacher.probabilities(textsOf(dataset.train), { cache: true });
    const onNew = await teacher.probabilities(newTexts, { cache: false });
    return { task: teacher.task, answers: [...onTrain, ...onNew], scores };
  } finally {
    await loaded.dispose();
  }
}

/** Trains a student on the probabilities of a trained model, and scores both. */
export async function distill(options: DistillOptions): Promise<DistillResult> {
  const started = performance.now();
  const { checkpoint, out, reporter = silentReporter, signal } = options;
  if (typeof out !== 'string' || out === '') throw new UserError('distill needs a folder for the student: set out.');
  const context = { reporter, signal };
  const set = splitOverrides(options.set ?? []);
  // The teacher is asked many times, and would repeat its warnings.
  const saved = await openSavedModel(checkpoint, { ...context, set: set.teacher, reporter: onceEach(reporter) });
  const config = await studentConfig(saved.config, set.student);
  const { dataset, origin } = await unlessAborted(teachersData(saved, reporter), signal);
  const unlabelled = await unlessAborted(readUnlabelled(options.unlabelled, saved, dataset, reporter), signal);
  // What the teacher has memorised, the student can learn from it.
  const taught = storedTextsOf(saved.files) ?? trainingTextsOf(dataset);
  const labelled = textsOf([...dataset.train, ...dataset.dev, ...dataset.test]);
  const trained = unlabelled.length > 0 ? taught.and(KnownTexts.of(unlabelled, labelled)) : taught;

  const run = await openUnused(out, reporter);
  try {
    const real = [...textsOf(dataset.train), ...unlabelled];
    const words = await wordsToAsk(real, textsOf([...dataset.dev, ...dataset.test]), saved.config, signal);
    const texts = { train: dataset.train.length, unlabelled: unlabelled.length, words: words.length };
    reporter.info(
      `${texts.train} training and ${texts.unlabelled} unlabelled texts, and ${texts.words} of their words.`,
    );
    const { task, answers, scores } = await consult(
      saved,
      resolve(checkpoint),
      { dataset, trained },
      [...unlabelled, ...words],
      context,
    );
    const lessons = { texts: [...real, ...words], targets: answers.map((answer) => soften(task, answer)) };
    const { classifier } = await studentLearner(config, context, lessons).fit({
      dataset: { ...dataset, dev: dataset.dev.filter(({ text }) => !trained.match(text)) },
      task,
      run,
      common: {
        [RECORD]: JSON.stringify(recordOf(config, dataset, origin), null, 2),
        [TRAINED]: JSON.stringify(trained),
      },
      begin: () => run.writeFile(CONFIG, CONFIG_NOTE + formatConfig(config)),
    });
    await storeRouter(run, { classifier, config, dataset, trained });
    const student = await scoreSplits(classifier, dataset, trained);
    return { checkpoint: run.folder, seconds: (performance.now() - started) / 1000, texts, teacher: scores, student };
  } finally {
    await run.close();
  }
}
