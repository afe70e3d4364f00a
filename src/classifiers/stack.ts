// Stacking: a second classifier on a trained network's last hidden layer, after 《一种基于深度学习的中文文本特征提取与分类方法》
// (曹鲁慧, 邓玉香, 陈通, 李钊). Its files join the network's in `best/`.

import { join } from 'node:path';
import { textsOf } from '../data/table.js';
import type { FeatureKind, Features, FitContext } from '../features/features.js';
import { denseRows } from '../features/sparse-rows.js';
import { BEST, readCheckpoint } from '../storage/checkpoint.js';
import { SECOND, SECOND_WEIGHTS } from '../storage/checkpoint-files.js';
import { NoGraph } from '../support/errors.js';
import { ClassicalClassifier, type Pipeline } from './classical/classifier.js';
import { estimatorOf } from './classical/estimators.js';
import { learnPipeline } from './classical/learn.js';
import type { EstimatorSettings } from './classical/settings.js';
import type { Classifier } from './classifier.js';
import type { Learner } from './learner.js';

const SECOND_FILES = { state: SECOND, weights: SECOND_WEIGHTS };

/** The features own the network. */
function hiddenLayerOf(network: Classifier): FeatureKind {
  const hidden = network.hidden;
  if (!hidden) throw new Error('The schema lets only a network have a second classifier.');
  const features: Features = {
    async transform(texts, options) {
      const rows = await hidden(texts, options);
      const width = rows[0]?.length ?? 0;
      const values = new Float32Array(rows.length * width);
      for (const [index, row] of rows.entries()) values.set(row, index * width);
      return denseRows(values, rows.length, width);
    },
    hidden,
    stored: () => ({ state: {} }),
    dispose: () => network.dispose(),
  };
  return {
    async fit({ train }) {
      const rows = await features.transform(textsOf(train), { cache: true });
      return { features, rows, summary: `a hidden layer of ${rows.width} numbers` };
    },
    restore: async () => features,
  };
}

export function stackLearner(
  first: Learner,
  { second, seed }: { second: EstimatorSettings; seed: number },
  context: FitContext,
): Learner {
  const pipelineOn = (network: Classifier): Pipeline => ({
    featureKind: hiddenLayerOf(network),
    estimator: estimatorOf(second),
  });
  const stackOf = (top: ClassicalClassifier, { weightCount = 0, read, bundle }: Classifier): Classifier =>
    Object.assign(top, {
      weightCount: weightCount + (top.weightCount ?? 0),
      // The network's own probabilities are not the stack's.
      read: read && (async (texts: string[]) => (await read(texts)).map(({ words }) => ({ words }))),
      bundle,
      graph: () => Promise.reject(new NoGraph(`second.type: ${second.type} has no ONNX form`)),
    });
  return {
    engine: first.engine,
    /** The second classifier learns from what the run's best network makes of the training rows. */
    async fit(job) {
      const { classifier: network, steps } = await first.fit(job);
      try {
        const { classifier } = await learnPipeline(pipelineOn(network), seed, job, context);
        const best = await readCheckpoint(join(job.run.folder, BEST));
        await job.run.saveBest({ ...best, ...classifier.files(SECOND_FILES) });
        return { classifier: stackOf(classifier, network), steps };
      } catch (error) {
        await network.dispose();
        throw error;
      }
    },
    async load(files) {
      const network = await first.load(files);
      if (SECOND in files)
        return stackOf(await ClassicalClassifier.load(pipelineOn(network), files, SECOND_FILES), network);
      context.reporter.warn(
        "Only a finished run's best/ has the second classifier, so the network's own output layer decides.",
      );
      return network;
    },
  };
}
