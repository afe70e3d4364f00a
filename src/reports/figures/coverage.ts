import * as Plot from '@observablehq/plot';
import type { Scored } from '../content.js';
import { percent } from '../format.js';
import type { Say } from '../language.js';
import { BLUE } from './colours.js';
import type { Figure } from './figure.js';
import { draw, xTitle } from './plot.js';

export function coverageFigure({ scores }: Scored, say: Say): Figure | false {
  const { errorByCoverage: curve = [] } = scores;
  if (curve.length < 2) return false;
  const points = curve.map(({ coverage, error }) => [100 * coverage, 100 * error]);
  const most = curve.findLast(({ coverage }) => coverage <= 0.8) ?? curve[0];
  const [share, error, ofAll] = [most.coverage, most.error, 1 - scores.accuracy].map(percent);
  return {
    kind: 'coverage',
    title: say('Error against coverage', '错误率与覆盖率'),
    panels: (width) => [
      draw({
        width,
        height: 240,
        marginTop: 28,
        marginLeft: 46,
        marginRight: 14,
        marginBottom: 38,
        x: {
          ...xTitle(say('Texts answered, the surest first (%)', '覆盖率（%，按把握从高到低）')),
          domain: [0, 100],
        },
        y: {
          label: say('Wrong answers (%)', '答错的比例（%）'),
          labelArrow: 'none',
          domain: [0, Math.max(1, ...points.map(([, y]) => y))],
          nice: true,
          ticks: 6,
          grid: true,
        },
        marks: [Plot.line(points, { stroke: BLUE, strokeWidth: 2 }), Plot.dot(points, { fill: BLUE, r: 2.5 })],
      }),
    ],
    caption: [
      say(
        `Of the answers to the surest ${share}% of the texts, ${error}% are wrong, and of all answers ${ofAll}%.`,
        `只回答把握最大的 ${share}% 的文本时，错误率为 ${error}%；全部作答时为 ${ofAll}%。`,
      ),
      say(
        'A threshold read from this curve would flatter: --max-error chooses one that is likely to hold on new texts.',
        '直接从曲线上取阈值会偏于乐观；用 --max-error 选出的阈值，在新文本上也大概率能守住错误率上限。',
      ),
    ],
  };
}
