import type { ExperimentReport } from '../content.js';
import { classFigure, confusionFigure } from '../figures/classes.js';
import { groupCurvesFigure } from '../figures/curves.js';
import { forestFigure } from '../figures/forest.js';
import { heatMapFigure } from '../figures/heat-map.js';
import { timeFigure } from '../figures/time.js';
import { groupFinding, weaknessesOf, whyDevDecides } from '../findings.js';
import {
  blendNote,
  confidence,
  counted,
  meanAndSd,
  percent,
  pValue,
  scoreName,
  shortened,
  signed,
  whole,
} from '../format.js';
import { type Group, groupsOf, leading, ranked } from '../groups.js';
import { paragraph, type Say } from '../language.js';
import {
  classMeansSections,
  notRunSection,
  unfinishedCaption,
  unfinishedHeading,
  unfinishedTable,
  variantCaption,
  variantTable,
} from '../tables.js';
import { SCORE_TERMS, TEST_TERMS, VARIANT_TERMS } from '../terms.js';
import {
  block,
  type Content,
  caption,
  findingParagraph,
  type Html,
  headlines,
  html,
  notice,
  table,
  withLinks,
} from './html.js';
import { mistakesBlock } from './mistakes.js';
import { Page, tableLinks, type WrittenPage } from './page.js';

const MAX_TABLE_ROWS = 200;
const MAX_UNFINISHED = 100;
const MAX_GROUPS_WITH_FIGURES = 8;

const anchorOf = (group: number): string => `group-${group + 1}`;

function findings(groups: Group[], say: Say): Html {
  const paragraphs = groups.map((group, index) => {
    const link =
      group.name !== null && html`<a href="#${anchorOf(index)}">${shortened(group.name, 80)}</a>${say(': ', '：')}`;
    return findingParagraph(groupFinding(group, say), say, link);
  });
  const hasChosen = groups.some(({ variants, split }) => split === 'test' && variants.some(({ runnerUp }) => runnerUp));
  return html`<section id="finding">${paragraphs}${hasChosen && html`<p>${whyDevDecides(say)}</p>`}</section>\n`;
}

function winnerHeadlines({ variants, metric, split }: Group, say: Say): Html | false {
  const winner = variants.find(({ isWinner }) => isWinner);
  if (!winner?.dev) return false;
  const { versusBaseline: difference, parts, dev } = winner;
  const items: [string, string, string][] = [
    [
      say('Best on dev', '验证集最优'),
      shortened(winner.name, 120),
      `${scoreName('dev', metric, say)} ${percent(dev[metric].mean)}%`,
    ],
    [
      `${scoreName(split, metric, say)} (%)`,
      meanAndSd(winner[metric]),
      confidence(winner[metric].interval, say) + blendNote(parts, metric, say),
    ],
  ];
  if (difference) {
    const detail = `${confidence(difference.interval, say, signed)}${say(', adjusted p', '，校正 p')} ${pValue(difference.adjustedP)}`;
    items.push([
      say('Against the baseline', '相对基线'),
      `${signed(difference.mean)} ${say('points', '个百分点')}`,
      detail,
    ]);
  }
  return headlines(items);
}

function tableBlock(group: Group, say: Say): Html {
  const { shown, note } = leading(group, MAX_TABLE_ROWS, say);
  const classes = shown.map(({ isWinner, isBaseline }) => (isWinner ? 'winner' : isBaseline ? 'baseline' : ''));
  const body = table(variantTable(group, say, shown), classes);
  const rest = note && say('results.csv has them all.', '全部见 results.csv。');
  return block(
    say,
    'results',
    withLinks(say('Results', '结果'), tableLinks(say)),
    body,
    variantCaption(group, say),
    note,
    rest,
  );
}

/** The winner, and folded away, the baseline. */
function closeUps(group: Group, page: Page): Html[] {
  const { say } = page;
  const chosen = ranked(group).filter(({ isBaseline }, index) => index === 0 || isBaseline);
  return chosen.map(({ name, runs, isWinner, isBaseline, details }, index) => {
    const [role, heading] = isWinner
      ? ['winner', say('The best on dev, up close: ', '细看验证集最优的方案：')]
      : isBaseline
        ? ['baseline', say('The baseline, up close: ', '细看基线：')]
        : ['first', say('One variant, up close: ', '细看一个方案：')];
    const source =
      runs > 1 && say(`Of the first of its ${whole(runs)} runs.`, `以下取自 ${whole(runs)} 次运行中的第一次。`);
    const figures = [confusionFigure, classFigure].map((figureOf) =>
      page.figure(figureOf(details, say), group.name, role),
    );
    return html`<details${index === 0 && ' open'}><summary>${heading}${shortened(name, 120)}</summary>
<p>${paragraph(say, [source, ...weaknessesOf(details.scores, say)])}</p>
${figures}${mistakesBlock(details, say)}</details>\n`;
  });
}

function groupSection(group: Group, index: number, page: Page): Html {
  const { say } = page;
  const comparisons = group.variants.length > 1 ? [forestFigure, heatMapFigure, timeFigure] : [];
  const figures: Content =
    index < MAX_GROUPS_WITH_FIGURES
      ? [
          [...comparisons, groupCurvesFigure].map((figureOf) => page.figure(figureOf(group, say), group.name)),
          classMeansSections(group, say).map((one) =>
            block(say, 'class-means', say('By class', '各类别'), table(one.table), one.caption),
          ),
          closeUps(group, page),
        ]
      : caption(
          say,
          say(
            `Only the first ${MAX_GROUPS_WITH_FIGURES} groups have figures.`,
            `只有前 ${MAX_GROUPS_WITH_FIGURES} 组有图。`,
          ),
        );
  return html`<section id="${anchorOf(index)}">${group.name !== null && html`<h2>${group.name}</h2>`}
${winnerHeadlines(group, say)}${tableBlock(group, say)}${figures}</section>\n`;
}

function unfinishedNotice({ unfinished }: ExperimentReport, say: Say): Html | false {
  if (unfinished.length === 0) return false;
  const failedFirst = unfinished.toSorted((a, b) => Number(a.error === null) - Number(b.error === null));
  const body = table(unfinishedTable(failedFirst.slice(0, MAX_UNFINISHED), say));
  const rest =
    unfinished.length > MAX_UNFINISHED &&
    say(
      `Showing the first ${MAX_UNFINISHED}; results.md names them all.`,
      `只显示前 ${MAX_UNFINISHED} 个；全部见 results.zh.md。`,
    );
  return html`<div id="unfinished">${notice(unfinishedHeading(say), [body, caption(say, unfinishedCaption(unfinished.length, say), rest)])}</div>`;
}

function summaryOf({ results }: ExperimentReport, groups: number, say: Say): string {
  const runs = results.reduce((total, result) => total + result.runs, 0);
  if (runs === 0) return say('No run has finished.', '还没有完成任何运行。');
  const inGroups = groups > 1 ? say(` in ${counted(groups, 'group')}`, `，分为 ${whole(groups)} 组`) : '';
  return say(
    `${counted(results.length, 'variant')}${inGroups}, from ${counted(runs, 'finished run')}.`,
    `${whole(results.length)} 个方案${inGroups}，共完成 ${whole(runs)} 次运行。`,
  );
}

export function experimentPage(report: ExperimentReport, say: Say): WrittenPage {
  const { name, unfinished } = report;
  const [page, groups] = [new Page(say), groupsOf(report)];
  const notRun = report.notRun && notRunSection(report.notRun, say);
  const terms = [...VARIANT_TERMS, ...TEST_TERMS, ...SCORE_TERMS];
  return page.finish(
    { kind: say('experiment', '实验报告'), name, summary: summaryOf(report, groups.length, say), terms },
    [
      groups.length > 0 && [
        findings(groups, say),
        unfinished.length > 0 &&
          html`<aside><p>${unfinishedCaption(unfinished.length, say)} <a href="#unfinished">${say('See which.', '查看')}</a></p></aside>`,
      ],
      groups.map((group, index) => groupSection(group, index, page)),
      notRun && notice(notRun.heading, [table(notRun.table), caption(say, notRun.caption)]),
      unfinishedNotice(report, say),
    ],
  );
}
