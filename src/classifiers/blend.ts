// A network whose logits are scaled, and with `training.blend` added to an SVM's, at weights fitted to the dev rows.

import { textsOf } from '../data/table.js';
import type { FitContext } from '../features/features.js';
import type { CheckpointFiles } from '../storage/checkpoint.js';
import { POWERS, SVM, SVM_WEIGHTS } from '../storage/checkpoint-files.js';
import { ACTIVATIONS } from '../tasks/activations.js';
import { blend, fitBlend } from '../tasks/calibration.js';
import { ClassicalClassifier, pipelineOf } from './classical/classifier.js';
import { learnPipeline } from './classical/learn.js';
import type { Classifier, Outputs } from './classifier.js';
import type { ClassifierSettings, Files, Learner } from './learner.js';
import type { NetworkClassifier } from './network/classifier.js';
import type { NetworkJob } from './network/learner.js';

/** Spelt out, since a stored blend must not change with the defaults of `model.type: svm`. */
const BLENDED_SVM = {
  type: 'svm',
  kernel: 'linear',
  unit: 'character',
  minNgram: 1,
  maxNgram: 2,
  cost: 1,
} as const;

const SVM_FILES = { state: SVM, weights: SVM_WEIGHTS };

/** It owns its members. The network's task has the thresholds that were fitted to the blend. */
function blendOf(network: NetworkClassifier, svm: ClassicalClassifier | undefined): Classifier {
  const { task, hidden, read, bundle, fitted } = network;
  if (!svm && !fitted[POWERS]) return network;
  const members = svm ? [network, svm] : [network];
  // Only the best weights have fitted powers. Those of a `step-N` folder blend evenly.
  const powers = fitted[POWERS]?.data ?? [0.5, 0.5];
  async function blended(own: Outputs, ...given: Parameters<Classifier['probabilities']>): Promise<Outputs> {
    const rows = [own.probabilities, ...(svm ? [await svm.probabilities(...given)] : [])];
    const [ofNetwork, ofSvm] = members.map((member, at) => ({ task: member.task, probabilities: rows[at] }));
    // A network alone is only calibrated, which changes none of its answers.
    return { ...own, probabilities: blend(task, rows, powers), parts: svm && { network: ofNetwork, svm: ofSvm } };
  }
  const withParts = async (...given: Parameters<Classifier['probabilities']>): Promise<Outputs> =>
    blended({ probabilities: await network.probabilities(...given) }, ...given);
  return {
    task,
    weightCount: network.weightCount + (svm?.weightCount ?? 0),
    probabilities: async (...given) => (await withParts(...given)).probabilities,
    withParts: svm && withParts,
    withVectors: async (...given) => blended(await network.withVectors(...given), ...given),
    terms: members.map((classifier, at) => ({ classifier, weight: powers[at] })),
    hidden,
    read,
    bundle,
    async graph(graph) {
      const [{ activate, invert, inversionError }, { tf }] = [ACTIVATIONS[task.activation], graph];
      const logits = { network: await network.graph(graph), ...(svm && { svm: await svm.graph(graph, SVM_FILES) }) };
      graph.tolerate(inversionError);
      return graph.call<string>(logits, (given) =>
        tf.addN(Object.values(given).map((own, at) => tf.mul(invert(activate(own)), powers[at]))),
      );
    },
    async dispose() {
      for (const member of members) await member.dispose();
    },
  };
}

export function blendLearner(
  network: Learner<NetworkClassifier, NetworkJob>,
  settings: ClassifierSettings,
  context: FitContext,
): Learner {
  const pipeline = pipelineOf({ ...settings, model: BLENDED_SVM }, context.reporter);
  const hasSvm = settings.training.blend === 'svm';
  const loadSvm = async (files: Files): Promise<ClassicalClassifier | undefined> =>
    hasSvm ? ClassicalClassifier.load(pipeline, files, SVM_FILES) : undefined;
  return {
    engine: network.engine,
    async fit(job) {
      const { task, dataset, resumed } = job;
      const svm =
        hasSvm && !resumed
          ? (await learnPipeline(pipeline, settings.seed, job, context)).classifier
          : await loadSvm(resumed ?? {});
      const others = svm ? [await svm.probabilities(textsOf(dataset.dev))] : [];
      const common: CheckpointFiles = { ...job.common, ...svm?.files(SVM_FILES) };
      const validate: NetworkJob['validate'] = (own, score) => {
        const alone = score(own);
        if (!alone.dev || !Number.isFinite(alone.dev.loss)) return alone;
        const powers = Float32Array.from(fitBlend(task, [own, ...others], task.targets(dataset.dev)));
        const { dev, fitted } = score(blend(task, [own, ...others], powers));
        return { dev, unblended: alone.dev, fitted: { [POWERS]: { shape: [powers.length], data: powers }, ...fitted } };
      };
      const { classifier, steps } = await network.fit({ ...job, common, validate });
      return { classifier: blendOf(classifier, svm), steps };
    },
    load: async (files) => blendOf(await network.load(files), await loadSvm(files)),
  };
}
