// The jobs of an experiment on classifiers. A first round fills the feature cache, so that the trials only read it.
import { readFile } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import { classifierKindOf, isUsed } from '../classifiers/registry.js';
import type { Config } from '../config/schema.js';
import { loadDataset, splitTextsOf } from '../data/dataset.js';
import type { DataSettings } from '../data/settings.js';
import { cachedKeys, checkSpace, keyOfText, tokensIn } from '../encoders/cache.js';
import { holds, type KeyRange, rangesFor } from '../encoders/cache-parts.js';
import type { EncoderConfig } from '../encoders/definition.js';
import type { FrozenModel } from '../encoders/frozen-encoder.js';
import { type EncoderSettings, encoders, readsWords } from '../encoders/registry.js';
import { type EngineSettings, engineSettingsOf } from '../engine/settings.js';
import { sha256, writeAtomically } from '../storage/files.js';
import { groupBy, memoize } from '../support/collections.js';
import { InterruptedError, UserError, unlessAborted } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { TextPipeline } from '../text/pipeline.js';
import type { Schedule } from './execute.js';
import { type ExecutorOptions, type Job, type JobContext, jobPath } from './jobs.js';
import type { Trial } from './trial.js';

/** A part of an encoding pass. */
export interface Encoding extends EngineSettings {
  encoder: EncoderSettings;
  range: KeyRange;
  /** Holds the token ids of each text, as JSON. */
  textsFile: string;
}

/** The training of word vectors that trials share. */
export type VectorTraining = EngineSettings & EncoderConfig<EncoderSettings> & { data: DataSettings };

const TEXTS_BETWEEN_PAUSES = 2000;

function findModel(encoder: EncoderSettings, reporter: Reporter): Promise<FrozenModel> {
  return encoders.of(encoder).findPretrained?.(encoder, reporter) as Promise<FrozenModel>;
}

const hardwareOf = (config: Config): Pick<Job, 'threads' | 'engine'> => ({
  threads: config.threads,
  engine: engineSettingsOf(config),
});

/** The distinct texts of a run, as its encoder reads them. The trials report on the data, so this is silent. */
async function tokenizeData(
  config: Config,
  { tokenizer }: FrozenModel,
  signal?: AbortSignal,
): Promise<Map<string, Int32Array>> {
  const { train, dev, test } = await loadDataset(config.data, silentReporter);
  const pipeline = readsWords(config) ? (await TextPipeline.fit(config, [], silentReporter)).pipeline : undefined;
  const texts = new Map<string, Int32Array>();
  for (const [row, { text }] of [...train, ...dev, ...test].entries()) {
    const read = pipeline?.analyse(text) ?? { text, words: [] };
    const { ids } = tokenizer.encode(read.text, read.words);
    texts.set(keyOfText(ids), ids);
    if (row % TEXTS_BETWEEN_PAUSES > 0) continue;
    await setImmediate(); // Lets signal handlers run.
    if (signal?.aborted) throw new InterruptedError('Stopped while preparing. Nothing is lost.');
  }
  return texts;
}

/** A job for each part of the texts that the cache lacks some of. */
async function jobsFor(
  config: Config,
  model: FrozenModel,
  texts: Map<string, Int32Array>,
  workFolder: string,
): Promise<Job[]> {
  const { engine, device, precision, encoder } = config;
  // Only a job's engine will know whether it multiplies in bf16. If this guesses wrong, the trials encode what they lack.
  const mayUseBf16 = precision === 'bf16' || (precision === 'auto' && (device === 'auto' || device === 'cuda'));
  const caches = [model, ...(mayUseBf16 && model.inBf16 ? [model.inBf16] : [])];
  const cached = new Set((await Promise.all(caches.map(cachedKeys))).flatMap((some) => [...some]));
  const keys = [...texts.keys()].sort();
  const textsOf = (some: string[]): Int32Array[] => some.map((key) => texts.get(key) as Int32Array);
  await checkSpace(model, tokensIn(model, textsOf(keys.filter((key) => !cached.has(key)))));
  const ranges = rangesFor(tokensIn(model, textsOf(keys)));
  const jobs: Job[] = [];
  for (const [part, range] of ranges.entries()) {
    const own = keys.filter((key) => holds(range, key));
    if (own.every((key) => cached.has(key))) continue;
    // With the device, so that one which does not work fails only its own trials.
    const id = `encode-${sha256(JSON.stringify([model.identity, engine, device, precision, own])).slice(0, 16)}`;
    const textsFile = jobPath(workFolder, `${id}.texts`);
    await writeAtomically(textsFile, JSON.stringify(textsOf(own).map((ids) => [...ids])));
    const name = `Encoding with ${model.label}, part ${part + 1} of ${ranges.length}`;
    jobs.push({ id, name, ...hardwareOf(config), encode: { ...engineSettingsOf(config), encoder, range, textsFile } });
  }
  return jobs;
}

/** It ends at once if the cache has the vectors. */
function vectorJob({ engine, seed, segmenter, data, text, weighting, encoder }: Config, key: unknown[]): Job {
  return {
    id: `vectors-${sha256(JSON.stringify([data, key])).slice(0, 16)}`,
    name: `Training word vectors${data.fold ? `, fold ${data.fold}` : ''}`,
    threads: 1,
    vectors: { engine, device: 'cpu', precision: 'fp32', threads: 1, seed, segmenter, data, text, weighting, encoder },
  };
}

export function trainingJob(trial: Trial): Job {
  const { id, name, config } = trial;
  return {
    id,
    name,
    trial,
    ...(classifierKindOf(config.model).usesEngine ? hardwareOf(config) : { threads: config.threads }),
  };
}

/** Equal for two runs whose encoders read the same texts in the same way. */
function passOf(config: Config): unknown {
  const { encoder, data, segmenter, text } = config;
  // Another split moves texts between the parts, which matters only if some are left out.
  const rows = data.maxTrainRows ? data : { ...data, splitSeed: 0, fold: 1 };
  return [encoder, rows, readsWords(config) && [segmenter, text], engineSettingsOf(config)];
}

/** Downloads the encoders, here and once, but loads none. */
export async function scheduleTrials(
  trials: Trial[],
  { workFolder, reporter, signal }: ExecutorOptions,
): Promise<Schedule<Trial>> {
  const modelOf = memoize((encoder: EncoderSettings) => findModel(encoder, reporter));
  const encodingJobs = memoize(async (config: Config) => {
    const model = await modelOf(config.encoder);
    if (model.isOnlyTable) return [];
    return jobsFor(config, model, await tokenizeData(config, model, signal), workFolder);
  }, passOf);
  const [needs, refused] = [[] as { job: Job; trial: Trial }[], new Map<Trial, string>()];
  for (const trial of trials) {
    const { config } = trial;
    if (!isUsed(config, 'encoder')) continue;
    const { trainedTableKey, findPretrained } = encoders.of(config.encoder);
    const key = trainedTableKey?.(config);
    if (key) needs.push({ job: vectorJob(config, key), trial });
    // The shared pass encodes what the text pipeline gives.
    if (!findPretrained || !isUsed(config, 'text')) continue;
    try {
      for (const job of await unlessAborted(encodingJobs(config), signal)) needs.push({ job, trial });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      refused.set(trial, error.message);
    }
  }
  // Settings that differ may yet ask for the same work.
  const shared = groupBy(needs, ({ job }) => job.id);
  return {
    preparation: new Map(shared.map((alike) => [alike[0].job, alike.map(({ trial }) => trial)])),
    training: new Map(trials.map((trial) => [trainingJob(trial), [trial]])),
    refused,
  };
}

export async function encodePart(part: Encoding, context: JobContext): Promise<void> {
  const texts: number[][] = JSON.parse(await readFile(part.textsFile, 'utf8'));
  const { openEngine } = await import('../engine/open.js');
  const { FrozenEncoder } = await import('../encoders/frozen-encoder.js');
  const engine = await openEngine(part, context.reporter);
  const encoder = new FrozenEncoder(await findModel(part.encoder, context.reporter), { ...context, engine });
  try {
    await encoder.cachePart(
      texts.map((ids) => Int32Array.from(ids)),
      part.range,
    );
  } finally {
    await encoder.dispose();
  }
}

export async function trainSharedVectors(settings: VectorTraining, context: JobContext): Promise<void> {
  const texts = splitTextsOf(await loadDataset(settings.data, silentReporter));
  await encoders.of(settings.encoder).wordTable?.(settings, texts, context);
}
