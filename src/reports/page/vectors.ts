import { counted, whole } from '../format.js';
import type { Say } from '../language.js';
import { VARIANT_TERMS, VECTOR_TERMS } from '../terms.js';
import { type VectorExperimentResult, vectorFinding, vectorSections } from '../vectors.js';
import { caption, findingParagraph, html, table } from './html.js';
import { Page, type WrittenPage } from './page.js';

export function vectorPage(result: VectorExperimentResult, say: Say): WrittenPage {
  const { name, results } = result;
  const finding = vectorFinding(results, say);
  const sections = vectorSections(result, say).map(
    (section) =>
      html`<section><h2>${section.heading ?? say('Scores', '得分')}</h2>${section.table && table(section.table)}${caption(say, section.caption)}</section>\n`,
  );
  const summary = say(
    `Word vectors: ${counted(results.length, 'variant')}.`,
    `词向量：${whole(results.length)} 个方案。`,
  );
  return new Page(say).finish(
    { kind: say('experiment', '实验报告'), name, summary, terms: [...VARIANT_TERMS, ...VECTOR_TERMS] },
    [finding && html`<section id="finding">${findingParagraph(finding, say)}</section>`, sections],
  );
}
