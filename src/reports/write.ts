import { readFile, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { writeAtomically } from '../storage/files.js';
import { checkReplaceable } from '../storage/outputs.js';
import { errorCode, errorMessage, UserError } from '../support/errors.js';
import type { ExperimentReport, RunReport } from './content.js';
import { experimentCsv, runCsv, vectorCsv } from './csv.js';
import { chinese, english, fileName, type Say } from './language.js';
import { toLatex } from './latex.js';
import { toMarkdown } from './markdown.js';
import type { WrittenPage } from './page/page.js';
import { experimentSections, runSections, type Section } from './tables.js';
import { type VectorExperimentResult, vectorSections } from './vectors.js';

/** Every report has these, in this order, and then its figures. */
export const REPORT_FILES = [
  ...['report.html', 'results.md', 'results.csv', 'results.tex'],
  ...['report.zh.html', 'results.zh.md', 'results.zh.tex'],
];

/** The contents, by their paths in the report's folder. */
export type ReportFiles = Map<string, string | Buffer>;

async function render<Report extends { name: string }>(
  report: Report,
  pageOf: (report: Report, say: Say) => WrittenPage,
  sectionsOf: (report: Report, say: Say) => Section[],
  csv: string,
): Promise<ReportFiles> {
  const files: ReportFiles = new Map(REPORT_FILES.map((name) => [name, '']));
  files.set('results.csv', csv);
  for (const say of [english, chinese]) {
    const [{ markup, figures }, sections] = [pageOf(report, say), sectionsOf(report, say)];
    files.set(fileName(say, 'report', 'html'), markup);
    files.set(fileName(say, 'results', 'md'), toMarkdown(report.name, sections));
    files.set(fileName(say, 'results', 'tex'), toLatex(report.name, sections, say));
    for (const { stem, title, svg } of figures) {
      const { toPdf } = await import('./figures/pdf.js');
      files.set(fileName(say, stem, 'svg'), `${svg.markup}\n`);
      files.set(fileName(say, stem, 'pdf'), await toPdf(svg, title));
    }
  }
  return files;
}

// Pages are imported on use: the libraries behind the figures take longer to load than most commands take to start.

export async function renderExperiment(report: ExperimentReport): Promise<ReportFiles> {
  const { experimentPage } = await import('./page/experiment.js');
  return render(report, experimentPage, experimentSections, experimentCsv(report));
}

export async function renderRun(report: RunReport): Promise<ReportFiles> {
  const { runPage } = await import('./page/run.js');
  return render(report, runPage, runSections, runCsv(report));
}

export async function renderVectors(result: VectorExperimentResult): Promise<ReportFiles> {
  const { vectorPage } = await import('./page/vectors.js');
  return render(result, vectorPage, vectorSections, vectorCsv(result));
}

/** The figures that the earlier pages link to, and the new ones do not. Left there, they would pass for current ones. */
async function staleFigures(files: ReportFiles, folder: string): Promise<string[]> {
  const pages = [english, chinese].map((say) =>
    readFile(resolve(folder, fileName(say, 'report', 'html')), 'utf8').catch(() => ''),
  );
  const linked = (await Promise.all(pages)).join().match(/(?<=<a href=")figures\/[\w.-]+(?=">)/g);
  return [...new Set(linked)].filter((name) => !files.has(name)).map((name) => resolve(folder, name));
}

/** Returns the paths of the files. */
export async function writeReport(files: ReportFiles, folder: string): Promise<string[]> {
  const stale = await staleFigures(files, folder);
  for (const [name, content] of files) {
    const path = resolve(folder, name);
    await writeAtomically(path, content).catch((cause) => {
      if (!errorCode(cause)) throw cause;
      const cure =
        'Close any program that has it open, or choose another folder with "acbilstm report DIR --out FOLDER".';
      throw new UserError(`Cannot write ${path} (${errorMessage(cause)}). ${cure}`, { cause });
    });
  }
  for (const path of stale) {
    // One that someone has changed, or has open, stays.
    await checkReplaceable(path, 'report', { isPresumedOurs: true })
      .then(() => rm(path))
      .catch(() => {});
  }
  return [...files.keys()].map((name) => resolve(folder, name));
}
