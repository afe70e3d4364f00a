// Everything here is promised to keep working in later releases, so little is exported.
export type { ConfigInput } from './config/schema.js';
export { fetchCorpus, importCorpus } from './data/corpora/store.js';
export { listCache, pruneCache } from './encoders/cache-admin.js';
export type { ClassScores, Scores } from './evaluation/metrics.js';
export type { Prediction } from './inference/prediction.js';
export type { ExperimentResult, VariantResult } from './reports/content.js';
export { InterruptedError, UserError } from './support/errors.js';
export type { Reporter, Task } from './support/reporter.js';
export { doctor } from './workflows/doctor.js';
export { type EvaluateOptions, evaluate } from './workflows/evaluate.js';
export { type ExperimentOptions, experiment } from './workflows/experiment/run.js';
export { loadClassifier, type TextClassifier } from './workflows/load-classifier.js';
export { type PredictFileOptions, predictFile } from './workflows/predict.js';
export { type ReportOptions, type ReportResult, report } from './workflows/report.js';
export type { LoadOptions } from './workflows/saved-model.js';
export { type TrainOptions, type TrainResult, train } from './workflows/train.js';
