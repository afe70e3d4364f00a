import type { Prediction } from '../../../classifiers/prediction.js';
import { failureOf, modelOf, Problem, request } from './client.js';
import { listed, make, percent, say } from './dom.js';
import { explanationView } from './explanation.js';

type Reason = 'uncertain' | 'unfamiliar';
type Answer = Prediction & { reason?: Reason };

/** What the answers on the page have in common. */
export interface Asked {
  /** The hash of the model that gave them. */
  model: string | null;
  levelSeparator?: string;
  threshold?: number;
  /** It aborts when they leave the page. */
  signal: AbortSignal;
}

const SHOWN_LABELS = 6;

/** The labels given. In a hierarchy, one may be a level above the classes. */
function givenIn({ label, labels, paths, levels, probabilities }: Answer): { name: string; probability: string }[] {
  if (label === null) return [];
  return (labels ?? [label]).map((one, at) => ({
    name: paths?.[at].join(' › ') ?? one,
    probability: percent(levels?.[at].at(-1)?.probability ?? probabilities[one]),
  }));
}

function whyNone(
  { reason, labels, confidence }: Answer,
  { threshold }: Asked,
): Reason | 'noneApplies' | 'underThreshold' {
  // Only a routed answer has a confidence.
  if (reason === 'uncertain' && confidence === undefined) return 'underThreshold';
  return reason ?? (labels && !threshold ? 'noneApplies' : 'underThreshold');
}

function sentenceOf(answer: Answer, asked: Asked): HTMLElement {
  const given = givenIn(answer);
  if (answer.label === null) return make('p', { className: 'sentence none' }, say(whyNone(answer, asked)));
  const [{ name: label, probability }] = given;
  const ofClass = answer.pair === undefined ? 'answer' : 'pairAnswer';
  const phrase = answer.labels
    ? say('answers', { labels: listed(given.map((one) => `${one.name} (${one.probability})`)) })
    : say(Object.hasOwn(answer.probabilities, answer.label) ? ofClass : 'onlyParent', { label, probability });
  return make('p', { className: 'sentence' }, phrase);
}

function levelNotes({ paths = [], levels = [] }: Answer): HTMLElement[] {
  return levels
    .map((own, at) => own.map(({ probability }, depth) => `${paths[at][depth]} ${percent(probability)}`))
    .filter((steps) => steps.length > 1)
    .map((steps) => make('p', { className: 'note' }, say('levels', { levels: steps.join(' › ') })));
}

/** The answer in a sentence, every label to choose from, and the chosen one's explanation, which follows. */
function answerView(answer: Answer, asked: Asked): HTMLElement {
  const { text, pair, probabilities } = answer;
  const given = new Set(answer.label === null ? [] : (answer.labels ?? [answer.label]));
  // The ancestors of a given label apply too.
  for (const { label } of given.size > 0 ? (answer.levels?.flat() ?? []) : []) if (answer.labels) given.add(label);
  const ranked = Object.keys(probabilities).sort(
    (a, b) => Number(given.has(b)) - Number(given.has(a)) || probabilities[b] - probabilities[a],
  );
  const nameOf = (label: string): string =>
    asked.levelSeparator ? label.replaceAll(asked.levelSeparator, ' › ') : label;
  const panel = make('div', { className: 'explanation' });
  let latest: AbortController | undefined;
  asked.signal.addEventListener('abort', () => latest?.abort());

  async function explain(label: string): Promise<void> {
    latest?.abort();
    latest = new AbortController();
    const { signal } = latest;
    for (const button of buttons) button.ariaPressed = String(button.value === label);
    const heading = given.has(label)
      ? make('h3', {}, say('why', { label: nameOf(label) }))
      : make(
          'h3',
          { className: 'warning' },
          say('whyNot', { label: nameOf(label), probability: percent(probabilities[label]) }),
        );
    panel.replaceChildren(heading, make('p', { className: 'note' }, say('explaining')));
    try {
      const body = JSON.stringify({ texts: [pair === undefined ? text : [text, pair]], label });
      const response = await request('explain', body, signal);
      if (modelOf(response) !== asked.model) throw new Problem(say('modelChanged'));
      const [explanation] = (await response.json()).explanations;
      if (!signal.aborted) panel.replaceChildren(heading, ...explanationView(explanation, nameOf(label)));
    } catch (error) {
      if (!signal.aborted) panel.replaceChildren(heading, failureOf(error));
    }
  }

  const buttons = ranked.map((label, rank) => {
    const mark = given.has(label) ? ['✓ ', say('isAnswer'), ' · '] : [];
    const hidden = rank >= SHOWN_LABELS && !given.has(label);
    const properties = {
      value: label,
      hidden,
      className: given.has(label) ? 'answer' : '',
      onclick: () => explain(label),
    };
    return make('button', properties, ...mark, `${nameOf(label)} ${percent(probabilities[label])}`);
  });
  const more = make('button', { hidden: !buttons.at(-1)?.hidden }, say('allLabels', { count: ranked.length }));
  more.onclick = (): void => {
    for (const button of buttons) button.hidden = false;
    more.hidden = true;
  };
  explain(answer.label !== null && ranked.includes(answer.label) ? answer.label : ranked[0]);
  return make(
    'div',
    {},
    sentenceOf(answer, asked),
    ...levelNotes(answer),
    make('p', { className: 'note' }, say('pick')),
    make('div', { className: 'labels' }, ...buttons, more),
    panel,
  );
}

/** A row that opens into its whole answer. Only then is it explained. */
function lineView(answer: Answer, line: number, asked: Asked): HTMLElement {
  const given = givenIn(answer).map(({ name, probability }) =>
    make('span', {}, make('strong', {}, name), ` ${probability}`),
  );
  const summary = make(
    'summary',
    {},
    make('span', { className: 'note' }, String(line)),
    make('span', { className: 'text' }, answer.pair === undefined ? answer.text : `${answer.text} ‖ ${answer.pair}`),
    make('span', { className: 'verdict' }, given.length > 0 ? listed(given) : say(`${whyNone(answer, asked)}InShort`)),
  );
  const details = make('details', {}, summary);
  details.addEventListener('toggle', () => details.append(answerView(answer, asked)), { once: true });
  return make('li', {}, details);
}

/** `lines` are the numbers of the answers' lines in the box. */
export function answersView(answers: Answer[], lines: number[], asked: Asked): HTMLElement[] {
  if (answers.length === 1) return [answerView(answers[0], asked)];
  return [
    make('p', { className: 'note' }, say('lines', { count: answers.length })),
    make('ol', { className: 'lines' }, ...answers.map((answer, at) => lineView(answer, lines[at], asked))),
  ];
}
