import type { LIMITS } from '../../limits.js';
import { byId, make, say } from './dom.js';

export const limits: typeof LIMITS = JSON.parse(document.body.dataset.limits as string);

/** Something to tell the user, in the page's language. `reason` is the server's own English, if it gave any. */
export class Problem extends Error {
  constructor(
    readonly phrase: HTMLElement,
    readonly reason = '',
  ) {
    super(reason);
  }
}

export const refusal = (reason: string): Problem => new Problem(say('refused', { reason }), reason);

/** Any other error is a connection that failed, or that broke during the answer. */
export function failureOf(error: unknown): HTMLElement {
  return make('p', { className: 'failed' }, error instanceof Problem ? error.phrase : say('unreachable'));
}

/** As the server takes it, from 0 to 1. */
export function chosenThreshold(): number | undefined {
  const { value, validity } = byId('threshold');
  if (!validity.valid) throw new Problem(say('badThreshold'));
  return value === '' ? undefined : Number(value) / 100;
}

export async function request(path: string, body?: string | Blob, signal?: AbortSignal): Promise<Response> {
  const token = byId('token').value.trim();
  if (/[^!-~]/.test(token)) throw new Problem(say('badToken'));
  const headers = {
    'content-type': typeof body === 'string' ? 'application/json' : 'application/octet-stream',
    ...(token && { authorization: `Bearer ${token}` }),
  };
  const response = await fetch(path, { method: body === undefined ? 'GET' : 'POST', headers, body, signal });
  if (response.ok) return response;
  if (response.status === 401) throw new Problem(say('badToken'));
  if (response.status === 429 || response.status === 503) throw new Problem(say('busy'));
  throw refusal((await response.json().catch(() => ({}))).error ?? `HTTP ${response.status}`);
}

export const modelOf = (response: Response): string | null => response.headers.get('acbilstm-model');
