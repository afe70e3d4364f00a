// A file that is dropped in, and taken away labelled.
import type { UploadEvent } from '../../uploads.js';
import { chosenThreshold, failureOf, limits, Problem, refusal, request } from './client.js';
import { byId, make, say } from './dom.js';

let chosen: File | undefined;
let latest: AbortController | undefined;
let address = '';

const show = (...elements: HTMLElement[]): void => byId('file-result').replaceChildren(...elements);

function forget(): void {
  latest?.abort();
  URL.revokeObjectURL(address);
  show();
}

async function* eventsOf(response: Response): AsyncGenerator<UploadEvent | { error: string }> {
  const reader = (response.body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    for (const line of lines) yield JSON.parse(line);
  }
}

function downloadLink(name: string, { type, file }: { type: string; file: string }): HTMLElement {
  const characters = atob(file);
  const bytes = new Uint8Array(characters.length).map((_, at) => characters.charCodeAt(at));
  address = URL.createObjectURL(new Blob([bytes]));
  const download = `${say('labelledName', { name: name.replace(/\.\w+$/, '') }).textContent}.${type}`;
  return make('a', { className: 'button primary', href: address, download }, say('download', { name: download }));
}

async function label(file: File, signal: AbortSignal): Promise<void> {
  const { name, size } = file;
  if (size === 0) throw new Problem(say('emptyFile', { name }));
  if (size > limits.fileBytes) throw new Problem(say('fileTooLarge', { name, megabytes: limits.fileBytes / 1e6 }));
  const type = /\.([a-z0-9]{1,10})$/.exec(name.toLowerCase())?.[1] ?? 'txt';
  const query = {
    type,
    column: byId('column').value.trim(),
    pair: byId('second-column').value.trim(),
    sheet: byId('sheet').value.trim(),
    threshold: String(chosenThreshold() ?? ''),
  };
  // The server is not told the file's name.
  const named = (message: string): string => message.replaceAll(`upload.${type}`, () => name);
  const [state, bar] = [make('p', {}, say('readingFile', { name })), make('progress', {})];
  show(state, bar, make('button', { onclick: forget }, say('cancel')));

  const path = `label?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
  const response = await request(path, file, signal).catch((error) =>
    Promise.reject(error instanceof Problem && error.reason ? refusal(named(error.reason)) : error),
  );
  const notes: HTMLElement[] = [];
  for await (const event of eventsOf(response)) {
    if (signal.aborted) return;
    if ('error' in event) throw refusal(named(event.error));
    if ('file' in event) {
      const { labelled, abstained, blank } = event;
      const done = make('p', {}, say('fileDone', { name, labelled, abstained, blank }));
      const added = make('p', { className: 'note' }, say('columnsAdded'));
      return show(done, ...notes, added, downloadLink(name, event));
    }
    if ('rows' in event) {
      bar.max = event.rows;
      if (event.column) notes.push(make('p', { className: 'note' }, say('columnRead', { column: event.column })));
      notes.push(...event.warnings.map((warning) => make('p', { className: 'warning' }, named(warning))));
    }
    bar.value = 'done' in event ? event.done : 0;
    state.replaceChildren(say('progress', { name, done: bar.value, rows: bar.max }));
  }
  throw new Problem(say('unreachable'));
}

async function labelChosen(): Promise<void> {
  if (!chosen) return byId('file').click();
  forget();
  latest = new AbortController();
  const { signal } = latest;
  try {
    await label(chosen, signal);
  } catch (error) {
    if (signal.aborted) return;
    const needsChoice = error instanceof Problem && /data\.(text|pair|sheet)/.test(error.reason);
    show(failureOf(error), ...(needsChoice ? [make('p', {}, say('chooseColumn'))] : []));
    if (needsChoice) byId<HTMLDetailsElement>('reading').open = true;
  }
}

function take(files: FileList): void {
  forget();
  // A column that was chosen for one file says nothing of the next.
  if (chosen && chosen.name !== files[0]?.name) byId<HTMLFormElement>('reread').reset();
  chosen = files.length === 1 ? files[0] : undefined;
  if (chosen) labelChosen();
  else show(failureOf(new Problem(say('oneFile'))));
  byId('file-result').scrollIntoView({ block: 'center' });
}

export function setUpFiles(): void {
  byId('file-limits').append(say('fileLimits', { megabytes: limits.fileBytes / 1e6, rows: limits.fileRows }));
  const input = byId('file');
  byId('choose').onclick = (): void => input.click();
  input.onchange = (): void => {
    if (input.files?.length) take(input.files);
    input.value = ''; // The same file may be chosen again, after an edit.
  };
  byId('reread').onsubmit = (event): void => {
    event.preventDefault();
    labelChosen();
  };
  // The whole page takes a file, since the browser would otherwise leave for one that misses the box.
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      document.body.classList.toggle('dragging', type === 'dragover');
      if (type === 'drop') take(event.dataTransfer.files);
    });
  }
}
