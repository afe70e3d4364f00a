import { joinParts } from '../data/pairs.js';

/** Model-written. Each of the later ones catches a step that a port may leave out. */
const SAMPLES = [
  '女排夺得世界杯冠军',
  '央行宣布下调贷款利率，银行股午后走强',
  '高校招生考试今天开始：学生、老师都说“不难”！',
  'NBA决赛 Lakers以102:98取胜，ＭＶＰ是谁？',
  'iPhone 15售价下降3.5%  café也打折😀',
  '𠮷',
  '……',
  '',
];

/**
 * Texts on which an export must agree with its run. No training text is among them. The last two are made of what the
 * model knows, in case it knows nothing of the others, and the last is long. As pairs, each comes first and second,
 * and the long one is paired with itself too.
 */
export function sampleTexts(terms: string[], isPairs: boolean | undefined): string[] {
  const known = terms.map((term) => term.trim()).filter(Boolean);
  const spread = (count: number): string =>
    known.filter((_, index) => index % Math.ceil(known.length / count) === 0).join(' ');
  const long = `${spread(20)} ${SAMPLES.slice(0, 5).join('。').repeat(2)}`.trim();
  const texts = [...SAMPLES, spread(5), long];
  if (!isPairs) return texts;
  return [...texts.map((text, at) => [text, texts[(at + 1) % texts.length]]), [long, long]].map(joinParts);
}
