import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { scoreRows, whyUnscored } from '../classifiers/scoring.js';
import type { Mistake, RunReport, Scored } from '../reports/content.js';
import { readHistory, readRunFile } from '../runs/history.js';
import { openSavedModel } from '../runs/saved-model.js';
import { BEST, listSteps } from '../storage/checkpoint.js';
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { LOG } from '../training/history.js';
import { readSplit } from './evaluate.js';

const CONFIG = 'config.yaml';

const CURES = {
  moved: "Put the run's data back where it was, and make the report again.",
  other: 'To score a file, use "acbilstm evaluate --data FILE".',
};

export function isRunFolder(folder: string): boolean {
  return [CONFIG, LOG].every((name) => existsSync(join(folder, name)));
}

async function scoreRun(folder: string, reporter: Reporter): Promise<Scored> {
  if (!existsSync(join(folder, BEST)) && (await listSteps(folder)).length === 0) {
    throw new UserError(`${folder} holds no checkpoint. Make the report again when training has saved one.`);
  }
  const saved = await openSavedModel(folder, { reporter });
  const { split, trained, rows: all } = await readSplit<'test'>(saved, undefined, reporter, CURES);
  const classifier = await saved.load();
  try {
    const scoring = await scoreRows(classifier, all, trained);
    if (!scoring) throw new UserError(whyUnscored(`${split} rows`));
    const { scores, rows, probabilities } = scoring;
    const mistakes = rows.flatMap(({ text, ...row }, at): Mistake[] => {
      const found = classifier.task.disagreement(probabilities[at], row);
      return found ? [{ text, label: row.label, predicted: found.predicted, probability: found.probability }] : [];
    });
    return {
      split: scores.isCrossValidated ? 'cross-validated' : split,
      scores,
      mistakes: mistakes.sort((a, b) => b.probability - a.probability),
    };
  } finally {
    await classifier.dispose();
  }
}

/** Reads a run's log and scores its best weights. Without its data, encoder or weights, the log is still of use. */
export async function readRunReport(folder: string, reporter: Reporter): Promise<RunReport> {
  const config = await readRunFile(folder, CONFIG);
  const history = await readHistory(folder);
  const outcome = await scoreRun(folder, reporter).catch((error) => {
    if (!(error instanceof UserError)) throw error;
    reporter.warn(`The report has no scores. ${error.message}`);
    return { missing: error.message };
  });
  return { name: basename(resolve(folder)), config, history, outcome };
}
