import { range } from '../../support/arrays.js';
import type { Verdict } from '../../tasks/evaluation/coverage.js';
import { fitBounds, thresholdAt } from '../../tasks/evaluation/error-bound.js';
import { type RoutedScores, wilsonInterval } from '../../tasks/evaluation/metrics.js';
import type { Classifier } from '../classifier.js';
import { type Scoring, verdictsOf } from '../scoring.js';
import { distancesByFolds, fairOnDev } from './fit.js';
import { minConfidenceFor } from './promises.js';
import { isUnfamiliar, measureOf, type Router } from './router.js';

const FOLDS = 10;

/** For each row, the threshold that the other folds give. Where they give none, no confidence reaches it. */
function thresholdsByFolds(verdicts: Verdict[], maxError: number, significance: number): number[] {
  const thresholds = range(FOLDS).map((fold) => {
    const others = verdicts.filter((_, row) => row % FOLDS !== fold);
    return thresholdAt(fitBounds(others, significance), maxError) ?? Number.POSITIVE_INFINITY;
  });
  return verdicts.map((_, row) => thresholds[row % FOLDS]);
}

/** What routing does to scored rows. With `areHeldOut`, they are the very rows that chose the router's thresholds. */
export async function scoreRouted(
  classifier: Classifier,
  router: Router,
  scoring: Scoring,
  { maxError, areHeldOut, seed }: { maxError: number; areHeldOut: boolean; seed: number },
): Promise<RoutedScores> {
  const [{ task }, { state }, { rows, vectors, scores }] = [classifier, router, scoring];
  const threshold = minConfidenceFor(state, maxError);
  const distances = scores.isCrossValidated && (await distancesByFolds(classifier, rows, seed));
  const probabilities = areHeldOut && !distances ? fairOnDev(task, scoring) : scoring.probabilities;
  const familiar = verdictsOf(task, probabilities, rows).filter(({ confidence }, at) => {
    const measure = distances
      ? measureOf(confidence, distances[at], state)
      : router.measure(rows[at].text, confidence, vectors?.[at]);
    return !isUnfamiliar(measure);
  });
  const thresholds = areHeldOut ? thresholdsByFolds(familiar, maxError, state.significance) : undefined;
  const answers = familiar.filter(({ confidence }, at) => confidence >= (thresholds?.[at] ?? threshold));
  const [answered, wrong] = [answers.length, answers.filter(({ isWrong }) => isWrong).length];
  const error = wrong && wrong / answered;
  return {
    maxError,
    threshold,
    answered,
    wrong,
    uncertain: familiar.length - answered,
    unfamiliar: rows.length - familiar.length,
    coverage: answered / rows.length,
    error,
    errorInterval: answered > 0 ? wilsonInterval(error, answered) : [0, 1],
    ...(areHeldOut && { isCrossValidated: true }),
  };
}
