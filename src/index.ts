// Everything here is promised to keep working in later releases, so little is exported.

import * as checking from './api/check/check.js';
import * as comparing from './api/compare/compare.js';
import * as distilling from './api/distill.js';
import * as diagnosing from './api/doctor.js';
import * as evaluating from './api/evaluate.js';
import * as experiments from './api/experiment.js';
import * as explaining from './api/explain.js';
import * as exporting from './api/export.js';
import * as features from './api/features.js';
import * as loading from './api/load-classifier.js';
import * as predicting from './api/predict.js';
import * as reporting from './api/report.js';
import * as serving from './api/serve.js';
import * as suggesting from './api/suggest/suggest.js';
import * as training from './api/train.js';
import * as vectorScores from './api/vectors/evaluate.js';
import * as neighbours from './api/vectors/similar.js';
import * as vectorTraining from './api/vectors/train.js';
import { checked, checkOptions, type OptionNames } from './boundary.js';
import type { Prediction, PredictOptions } from './classifiers/prediction.js';
import * as corpora from './data/corpora/store.js';
import * as cache from './encoders/cache-admin.js';
import type { LoadOptions } from './runs/saved-model.js';

export type { CheckDataOptions, DataCheck } from './api/check/check.js';
export type { ChangedRow, CompareOptions, Comparison } from './api/compare/compare.js';
export type { ModelResult } from './api/compare/results.js';
export type { DistillOptions, DistillResult } from './api/distill.js';
export type { DoctorOptions } from './api/doctor.js';
export type { EvaluateOptions } from './api/evaluate.js';
export type { ExplainOptions } from './api/explain.js';
export type { ExportOptions, ExportResult } from './api/export.js';
export type { FeaturesOptions, FeaturesResult } from './api/features.js';
export type { TextClassifier } from './api/load-classifier.js';
export type { PredictFileOptions } from './api/predict.js';
export type { ReportOptions, ReportResult } from './api/report.js';
export type { ServeOptions, Server } from './api/serve.js';
export type { Suggestion, SuggestOptions, SuggestResult } from './api/suggest/suggest.js';
export type { TrainOptions, TrainResult } from './api/train.js';
export type { EvaluateVectorsOptions } from './api/vectors/evaluate.js';
export type { SimilarWordsOptions } from './api/vectors/similar.js';
export type { TrainVectorsOptions, TrainVectorsResult } from './api/vectors/train.js';
export type { ExplainedWord, Explanation } from './classifiers/explanation.js';

import { withPlugins } from './config/plugins.js';

export type { ConfigInput } from './config/schema.js';
export { importCorpus } from './data/corpora/store.js';
export type { Rows, SplitRows } from './data/in-memory.js';
export type { TextOrPair } from './data/pairs.js';
export { listCache } from './encoders/cache-admin.js';
export type { ExperimentOptions, ExperimentOptions as CompareVectorsOptions } from './experiments/options.js';
export type { ExperimentResult, VariantResult } from './reports/content.js';
export type { VectorExperimentResult } from './reports/vectors.js';
export { InterruptedError, UserError } from './support/errors.js';
export type { Reporter, Task } from './support/reporter.js';
export type { ClassScores, RoutedScores, Scores } from './tasks/evaluation/metrics.js';
export type { EpochRecord } from './training/history.js';
export type { LoadOptions, Prediction, PredictOptions };

const LOAD: OptionNames<LoadOptions> = { set: true, plugins: true, reporter: true };
const PREDICT: OptionNames<PredictOptions> = { threshold: true, maxError: true };
const MODEL = { checkpoint: true, ...LOAD } as const;
const CONFIG = { config: true, ...LOAD } as const;
const WRITING = { out: true, signal: true } as const;
const EXPERIMENT = { ...CONFIG, ...WRITING, executor: true, jobs: true } as const;
const VECTORS = { vectors: true, reporter: true, signal: true } as const;

export const train = checked(training.train, {
  ...CONFIG,
  ...WRITING,
  data: true,
  from: true,
  resume: true,
  onEpoch: true,
});
export const checkData = checked(checking.checkData, { ...CONFIG, data: true });
export const experiment = checked(experiments.experiment, EXPERIMENT);
export const report = checked(reporting.report, {
  folder: true,
  out: true,
  force: true,
  plugins: true,
  reporter: true,
});

export const evaluate = checked(evaluating.evaluate, { ...MODEL, split: true, data: true, maxError: true });
export const compare = checked(comparing.compare, { ...LOAD, models: true, data: true, out: true, force: true });
export const suggestRows = checked(suggesting.suggestRows, {
  ...MODEL,
  data: true,
  rows: true,
  out: true,
  force: true,
});
export const explain = checked(explaining.explain, { ...MODEL, texts: true, label: true });
export const writeFeatures = checked(features.writeFeatures, { ...MODEL, ...WRITING, data: true, force: true });
export const exportModel = checked(exporting.exportModel, { ...MODEL, ...WRITING, format: true });
export const distill = checked(distilling.distill, { ...MODEL, ...WRITING, unlabelled: true });
export const serve = checked(serving.serve, {
  ...MODEL,
  host: true,
  port: true,
  token: true,
  maxQueue: true,
  maxError: true,
  signal: true,
});

/** Opens a run folder, or its `best` or `step-N` folder, for prediction. */
export async function loadClassifier(checkpoint: string, options?: LoadOptions): Promise<loading.TextClassifier> {
  const classifier = await checked(loading.loadClassifier, LOAD, 1)(checkpoint, options);
  return { ...classifier, predict: checked(classifier.predict, PREDICT, 1) };
}

/** Yields one prediction for each row of a file, in order. */
export async function* predictFile(options: predicting.PredictFileOptions): AsyncGenerator<Prediction> {
  const names: OptionNames<typeof options> = { ...MODEL, ...PREDICT, data: true };
  checkOptions('predictFile', options, names);
  const { batches } = await withPlugins(options?.plugins, () => predicting.predictTable(options));
  for await (const rows of batches) for (const { prediction } of rows) yield prediction;
}

export const trainVectors = checked(vectorTraining.trainVectors, {
  ...WRITING,
  data: true,
  settings: true,
  set: true,
  force: true,
  reporter: true,
});
export const similarWords = checked(neighbours.similarWords, { ...VECTORS, word: true, topK: true });
export const evaluateVectors = checked(vectorScores.evaluateVectors, {
  ...VECTORS,
  pairs: true,
  synonyms: true,
  first: true,
});
export const compareVectors = checked(experiments.compareVectors, EXPERIMENT);

export const fetchCorpus = checked(corpora.fetchCorpus, { mirror: true }, 2);
export const doctor = checked(diagnosing.doctor, { install: true, reporter: true, signal: true });
export const pruneCache = checked(cache.pruneCache, { olderThanDays: true });
export type { ModelInfo, RequestRecord } from './serving/model-info.js';
