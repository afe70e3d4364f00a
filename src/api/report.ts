import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { PluginOptions } from '../config/plugins.js';
import { EXPERIMENT_FILE, readStoredExperiment } from '../experiments/folder.js';
import { readExperimentReport } from '../experiments/read.js';
import { summariseVectors } from '../experiments/vectors/summary.js';
import {
  REPORT_FILES,
  type ReportFiles,
  renderExperiment,
  renderRun,
  renderVectors,
  writeReport,
} from '../reports/write.js';
import { checkReplaceable, noteWritten, type OutputOptions } from '../storage/outputs.js';
import { UserError } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { isRunFolder, readRunReport } from './run-report.js';

export interface ReportOptions extends OutputOptions, PluginOptions {
  /** A run folder or an experiment folder. */
  folder: string;
  /** Where to write. Left out: `folder`. */
  out?: string;
  reporter?: Reporter;
}

export interface ReportResult {
  /** The page, and the table as Markdown, CSV and LaTeX; the page and tables in Chinese; each figure as SVG and PDF. */
  files: string[];
  /** False if a run could not be scored, or an experiment has unfinished runs. The page says why. */
  isComplete: boolean;
}

const isFile = (path: string): boolean => existsSync(path) && !statSync(path).isDirectory();

const ADVICE = 'Give the folder that "acbilstm train" or "acbilstm experiment" wrote.';

/** Writes pages, tables and figures of a run or an experiment. */
export async function report(options: ReportOptions): Promise<ReportResult> {
  const { folder, out = folder, force, reporter = silentReporter } = options;
  if (!existsSync(folder)) throw new UserError(`There is no folder ${folder}. ${ADVICE}`);
  if (isFile(folder)) throw new UserError(`${folder} is a file. ${ADVICE}`);
  if (isFile(out)) throw new UserError(`${out} is a file, and a report is several. Give --out a folder.`);

  const isInPlace = existsSync(out) && realpathSync(out) === realpathSync(folder);
  // An experiment writes these files itself, each time that it runs.
  const isAlwaysOurs = isInPlace && !isRunFolder(folder);
  // A run may have been moved or copied along with its report.
  const isPresumedOurs = isInPlace && isFile(join(out, REPORT_FILES[0]));
  const check = async (names: Iterable<string>): Promise<void> => {
    for (const name of isAlwaysOurs ? [] : names)
      await checkReplaceable(join(out, name), 'report', { force, isPresumedOurs });
  };
  await check(REPORT_FILES); // Before the run is scored, which is slow. The figures are known only after that.
  const { contents, isComplete } = await render(folder, out, reporter);
  await check(contents.keys());
  const files = await writeReport(contents, out);
  for (const file of isAlwaysOurs ? [] : files) await noteWritten(file, 'report');
  return { files, isComplete };
}

async function render(
  folder: string,
  out: string,
  reporter: Reporter,
): Promise<{ contents: ReportFiles; isComplete: boolean }> {
  const stored = await readStoredExperiment(folder);
  if (stored?.plan.kind === 'classifiers') {
    const content = await readExperimentReport(stored, reporter);
    return { contents: await renderExperiment(content), isComplete: content.unfinished.length === 0 };
  }
  if (stored?.plan.kind === 'vectors') {
    const content = summariseVectors(stored);
    return { contents: await renderVectors(content), isComplete: content.unfinished === 0 };
  }
  if (!isRunFolder(folder)) {
    const parent = dirname(resolve(folder));
    throw new UserError(
      `${folder} holds neither a run (config.yaml and metrics.jsonl) nor an experiment (${EXPERIMENT_FILE}). ` +
        (isRunFolder(parent) ? `Did you mean ${parent}?` : ADVICE),
    );
  }
  const content = await readRunReport(folder, reporter);
  const isComplete = !('missing' in content.outcome);
  const table = join(out, 'results.csv');
  if (!isComplete && isFile(table) && readFileSync(table, 'utf8').trim().includes('\n')) {
    throw new UserError(`The run cannot be scored now, and ${table} has earlier scores. Give --out another folder.`);
  }
  return { contents: await renderRun(content), isComplete };
}
