// Classes that are paths in a tree. A model learns them as flat ones, and their probabilities are gathered upwards.
import { type Labelled, labelledWith, labelsIn } from '../data/labels.js';
import { cutAt, deepestOf, depthOf, pathOf } from '../data/levels.js';
import { labelsOf } from '../data/split.js';
import { scoreSets, targetSetsOf } from './evaluation/label-sets.js';
import { targetsOf } from './evaluation/losses.js';
import { type Scores, score } from './evaluation/metrics.js';
import type { Answer, Level, Target, Task } from './task.js';

const chosenIn = ({ label, labels }: Answer): string[] => labels ?? [label as string];

export function withLevels<Own extends Target>(flat: Task<Own>, separator: string): Task<Own> {
  const { labels } = flat;
  const isExclusive = flat.activation === 'softmax';
  /** For each class, the labels of its ancestors and then its own. */
  const lineages = new Map(
    labels.map((label) => [label, pathOf(label, separator).map((_, at) => cutAt(at + 1, label, separator))]),
  );
  const classesUnder = new Map<string, number[]>();
  for (const [index, label] of labels.entries()) {
    for (const node of lineages.get(label) as string[]) {
      if (!classesUnder.has(node)) classesUnder.set(node, []);
      classesUnder.get(node)?.push(index);
    }
  }

  /** Classes that may apply together cannot be summed, so there a node is as likely as its likeliest. */
  function levelOf(label: string, probabilities: Float32Array): Level {
    const gather = (total: number, at: number): number =>
      isExclusive ? total + probabilities[at] : Math.max(total, probabilities[at]);
    return { label, probability: Math.min((classesUnder.get(label) as number[]).reduce(gather, 0), 1) };
  }

  function decide(probabilities: Float32Array): Answer {
    const answer = flat.decide(probabilities);
    const deepest = deepestOf(chosenIn(answer), separator);
    return {
      label: deepest[0] ?? null,
      ...(answer.labels && { labels: deepest }),
      paths: deepest.map((label) => pathOf(label, separator)),
      levels: deepest.map((label) => (lineages.get(label) as string[]).map((node) => levelOf(node, probabilities))),
    };
  }

  /** The answers and the truth, both cut to their first `depth` levels. */
  function scoreLevel(depth: number, answers: Labelled[], rows: Labelled[]): Scores {
    const cut = (own: string[]): Labelled => labelledWith(own.map((label) => cutAt(depth, label, separator)));
    const [truth, predicted] = [rows, answers].map((side) => side.map(labelsIn).map(cut));
    const names = labelsOf([...labels.map((label) => cut([label])), ...truth]);
    if (isExclusive) return score(names, targetsOf(names, truth), targetsOf(names, predicted));
    return scoreSets(names, targetSetsOf(names, truth), targetSetsOf(names, predicted));
  }

  function scoreLevels(answers: Labelled[], rows: Labelled[]): Scores[] {
    const length = depthOf([...labels, ...labelsOf(rows)], separator);
    return Array.from({ length }, (_, at) => scoreLevel(at + 1, answers, rows));
  }

  const labelled = (probabilities: Float32Array): Labelled =>
    labelledWith(deepestOf(labelsIn(flat.labelled(probabilities)), separator));
  const scoreAnswers = (answers: Labelled[], rows: Labelled[]): Scores => ({
    ...flat.scoreAnswers(answers, rows),
    levels: scoreLevels(answers, rows),
  });

  return {
    ...flat,
    state: { ...flat.state, levelSeparator: separator },
    labelsByLevel: Array.from({ length: depthOf(labels, separator) }, (_, at) =>
      labels.map((label) => cutAt(at + 1, label, separator)),
    ),
    tuned: (probabilities, targets) => withLevels(flat.tuned(probabilities, targets), separator),
    decide,
    labelled,
    // With several labels, the flat task's scores would count an ancestor that `decide` drops.
    score(probabilities, rows) {
      const answers = probabilities.map(labelled);
      if (!isExclusive) return scoreAnswers(answers, rows);
      return { ...flat.score(probabilities, rows), levels: scoreLevels(answers, rows) };
    },
    scoreAnswers,
  };
}

/** Cuts each path to its deepest level that is at least this probable, and drops one with no such level. */
export function backOff({ paths = [], levels = [], labels }: Answer, threshold: number): Answer {
  const cut = levels
    .map((own) => own.filter(({ probability }) => probability >= threshold))
    .map((own, at) => ({ own, path: paths[at].slice(0, own.length), label: own.at(-1)?.label as string }))
    .filter(({ own }) => own.length > 0);
  // Two paths may now end in one node, or one may be the start of another.
  const kept = cut.filter(
    ({ own, label }, at) =>
      !cut.some(
        (other, place) => other.own[own.length - 1]?.label === label && (other.own.length > own.length || place < at),
      ),
  );
  return {
    label: kept[0]?.label ?? null,
    ...(labels && { labels: kept.map(({ label }) => label) }),
    paths: kept.map(({ path }) => path),
    levels: kept.map(({ own }) => own),
  };
}
