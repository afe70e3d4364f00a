// The TF-IDF of n-grams in an exported graph, for the SVM and the student. N is the number of distinct n-grams in a text.
import type { GraphBuilder, Symbolic, Symbolics } from '../engine/onnx/builder.js';
import { segmentingStep, TERM } from '../text/steps.js';
import type { Multiply } from './features.js';
import type { NgramSettings } from './ngrams.js';
import { PAIR_NGRAMS_STEP } from './pair-ngrams.js';
import { longestNgram } from './settings.js';
import type { Vectoriser } from './vectoriser.js';

function listingSteps({ segmenter, model, text }: NgramSettings): string[] {
  const lengths = `${model.minNgram} to ${longestNgram(model, segmenter)}`;
  if (model.unit === 'character') {
    return [
      `For the n-grams, take the text's first ${text.maxCharacters} UTF-16 units, lower-case them, and make each ` +
        `run of two or more white space characters one space. List every run of ${lengths} characters.`,
    ];
  }
  const countsSpaces = model.minNgram === 1 && segmenter !== 'english';
  return [
    segmentingStep(segmenter, true, text.maxCharacters),
    `List every run of ${lengths} words, joined by tabs, with each word ${TERM}.` +
      (countsSpaces ? ' Each white space character of the text is an n-gram too.' : ''),
  ];
}

/** The product of a text's TF-IDF and `weights.kernel`, which has a row for each n-gram. `stateFile` lists the n-grams. */
export function ngramGraph(
  graph: GraphBuilder,
  weights: Symbolics,
  { vectoriser, settings, stateFile }: { vectoriser: Vectoriser; settings: NgramSettings; stateFile: string },
  multiply?: Multiply,
): Symbolic {
  const { tf } = graph;
  const list = `the list "ngrams" of ${stateFile}`;
  const placing = `The place, from 0, of each distinct n-gram in ${list}. Any order will do.`;
  const counting = 'How often each of those occurs in the text.';
  const ids = graph.input('ngram_ids', 'int64', 'ngrams', placing, (text) => [...vectoriser.count([text]).columns]);
  const counts = graph.input('ngram_counts', 'float32', 'ngrams', counting, (text) => [
    ...vectoriser.count([text]).values,
  ]);
  // These come first, since they read the text before a blended network's steps may change it.
  graph.steps.unshift(
    ...listingSteps(settings),
    ...(settings.isPairs ? [PAIR_NGRAMS_STEP] : []),
    `Count those that are in ${list}.`,
  );
  graph.terms = vectoriser.ngrams;
  const scaled = graph.call({ ids, counts, idf: weights.idf }, ({ ids, counts, idf }) => {
    // ln(e × count) is 1 + ln(count), and the maximum makes it 0 for a count of 0.
    const values = tf.mul(tf.log(tf.maximum(tf.mul(counts, Math.E), 1)), tf.gather(idf, ids));
    return tf.div(values, tf.maximum(tf.sqrt(tf.sum(tf.square(values), 1, true)), 1e-12));
  });
  if (multiply) return multiply(ids, scaled);
  return graph.call({ ids, scaled, kernel: weights.kernel }, ({ ids, scaled, kernel }) => {
    // [B, 1, N] × [B, N, ·] -> [B, ·]
    return tf.reshape(tf.matMul(tf.expandDims(scaled, 1), tf.gather(kernel, ids)), [-1, kernel.shape[1] as number]);
  });
}
