// The box of texts, and the answers under it.
import type { ModelInfo } from '../../model-info.js';
import { answersView } from './answers.js';
import { chosenThreshold, failureOf, limits, modelOf, Problem, request } from './client.js';
import { byId, make, say } from './dom.js';

interface Entry {
  line: number;
  /** One text, or the two of a pair. */
  parts: string[];
}

/** Text copied from a web page can be blank and still hold characters of no width. */
const isBlank = (text: string): boolean => !/[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]/u.test(text);

/** A model saved by transformers does not say, and takes both. */
let isPairs: boolean | undefined = false;
let latest: AbortController | undefined;

function entriesInForm(): Entry[] {
  const linesOf = (id: string): string[] => (byId('joined').checked ? [byId(id).value] : byId(id).value.split('\n'));
  const [firsts, seconds] = [
    linesOf('text'),
    isPairs === false || isBlank(byId('second').value) ? [] : linesOf('second'),
  ];
  const partsAt = (at: number): string[] => {
    if (seconds.length > 0) return [firsts[at] ?? '', seconds[at] ?? ''];
    return isPairs === false ? [firsts[at]] : firsts[at].split('\t');
  };
  const length = Math.max(firsts.length, seconds.length);
  return Array.from({ length }, (_, at) => ({ line: at + 1, parts: partsAt(at) })).filter(
    ({ parts }) => !parts.every(isBlank),
  );
}

function bodyOf(entries: Entry[], threshold: number | undefined): string {
  if (entries.length === 0) throw new Problem(say('blank'));
  for (const { line, parts } of entries) {
    const isWhole = parts.length === 1 ? !isPairs : parts.length === 2 && !parts.some(isBlank);
    if (!isWhole) throw new Problem(say('notPair', { line }));
    const limit = limits.textCharacters;
    if (parts.some((part) => [...part].length > limit)) throw new Problem(say('tooLong', { line, limit }));
  }
  const body = JSON.stringify({
    texts: entries.map(({ parts }) => (parts.length === 1 ? parts[0] : parts)),
    threshold,
  });
  if (entries.length <= limits.predictedTexts && new Blob([body]).size <= limits.bodyBytes) return body;
  throw new Problem(say('tooManyLines', { limit: limits.predictedTexts, megabytes: limits.bodyBytes / 1e6 }));
}

/** Takes the answers away, and those on their way, as soon as the question changes. */
function forget(): void {
  latest?.abort();
  byId('result').replaceChildren();
  byId('status').replaceChildren();
  byId('joining').hidden = !['text', 'second'].some((id) => byId(id).value.trim().includes('\n'));
  if (byId('joining').hidden) byId('joined').checked = false;
}

/** Gives the page a second box if the model reads pairs. */
async function fitToModel(signal?: AbortSignal): Promise<ModelInfo> {
  const model = await (await request('model', undefined, signal)).json();
  isPairs = model.isPairs;
  for (const id of ['pairing', 'second-reading']) byId(id).hidden = isPairs === false;
  [byId('of-pairs').hidden, byId('of-texts').hidden] = [!isPairs, Boolean(isPairs)];
  return model;
}

async function ask(): Promise<void> {
  forget();
  latest = new AbortController();
  const { signal } = latest;
  byId('status').append(make('p', { className: 'note' }, say('working')));
  try {
    const { levelSeparator } = await fitToModel(signal); // A reload may have changed it.
    const [entries, threshold] = [entriesInForm(), chosenThreshold()];
    const response = await request('predict', bodyOf(entries, threshold), signal);
    const { predictions } = await response.json();
    if (signal.aborted) return;
    const lines = entries.map(({ line }) => line);
    byId('status').replaceChildren();
    byId('result').append(
      ...answersView(predictions, lines, { model: modelOf(response), levelSeparator, threshold, signal }),
    );
    byId('result').querySelector('p')?.scrollIntoView({ block: 'nearest' });
  } catch (error) {
    if (!signal.aborted) byId('status').replaceChildren(failureOf(error));
  }
}

export function setUpTexts(): void {
  const form = byId<HTMLFormElement>('form');
  form.oninput = forget;
  form.onsubmit = (event): void => {
    event.preventDefault();
    ask();
  };
  form.onkeydown = (event): void => {
    // Enter also confirms an input method's candidate, which Safari marks only with the code 229.
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    // A phone has no Shift+Enter for a new line.
    if (!(event.target instanceof HTMLTextAreaElement) || matchMedia('(pointer: coarse)').matches) return;
    event.preventDefault();
    form.requestSubmit();
  };
  // Asking reports any failure, once there is something to ask.
  const fit = (): Promise<unknown> => fitToModel().catch(() => {});
  byId('token').onchange = fit;
  if (byId('token').offsetParent === null) fit();
}
