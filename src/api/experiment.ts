import { rm } from 'node:fs/promises';
import { loadClassifierExperiment } from '../config/experiment/classifiers.js';
import { isVectorExperiment, loadVectorExperiment } from '../config/vectors/experiment.js';
import { scheduleTrials } from '../experiments/encoding.js';
import type { ExperimentOptions } from '../experiments/options.js';
import { planExperiment } from '../experiments/plan.js';
import { readExperimentReport } from '../experiments/read.js';
import { runExperiment } from '../experiments/run.js';
import { planVectorExperiment, scheduleVectorTrials, vectorWorkIn } from '../experiments/vectors/plan.js';
import { summariseVectors } from '../experiments/vectors/summary.js';
import type { ExperimentResult } from '../reports/content.js';
import type { VectorExperimentResult } from '../reports/vectors.js';
import { renderExperiment, renderVectors, writeReport } from '../reports/write.js';
import { UserError } from '../support/errors.js';

/** Runs an experiment on classifiers. A failed trial is listed in `unfinished`. */
export async function experiment(options: ExperimentOptions): Promise<ExperimentResult> {
  if (await isVectorExperiment(options.config)) {
    throw new UserError(`${options.config} compares word vectors, not classifiers. Give it to compareVectors.`);
  }
  return runExperiment(options, {
    name: 'classifiers',
    load: loadClassifierExperiment,
    plan: planExperiment,
    schedule: scheduleTrials,
    async conclude(stored, reporter) {
      const { details, ...result } = await readExperimentReport(stored, reporter);
      await writeReport(await renderExperiment({ ...result, details }), stored.folder);
      return result;
    },
  });
}

/** Runs an experiment on word vectors. If a trial fails, the others go on, and it rejects once they are reported. */
export function compareVectors(options: ExperimentOptions): Promise<VectorExperimentResult> {
  return runExperiment(options, {
    name: 'vectors',
    load: loadVectorExperiment,
    plan: planVectorExperiment,
    schedule: scheduleVectorTrials,
    async conclude(stored) {
      const { folder, plan } = stored;
      const result = summariseVectors(stored);
      await writeReport(await renderVectors(result), folder);
      const failed = plan.variants.flatMap(({ runs }) => runs).find(({ error }) => error !== undefined);
      if (failed) throw new UserError(`${failed.name} failed: ${failed.error}`);
      await rm(vectorWorkIn(folder), { recursive: true, force: true });
      return result;
    },
  });
}
