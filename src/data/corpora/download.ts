import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage, UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import type { Source } from './catalog.js';

export const DOWNLOAD_LIMITS = {
  attempts: 3,
  /** The wait before the second attempt; it grows with each. */
  retryMilliseconds: 1000,
  /** How long a server may send nothing. */
  idleMilliseconds: 30_000,
  fileBytes: 64 * 2 ** 20,
  /** For an archive, and again for what is unpacked from it. */
  archiveBytes: 2048 * 2 ** 20,
};

function tooLarge(url: string, maxBytes: number): UserError {
  return new UserError(`${url}: larger than the limit of ${maxBytes / 2 ** 20} MB`);
}

/** Throws a UserError where another attempt cannot help. */
async function attempt(url: string, path: string, maxBytes: number, name: string, reporter: Reporter): Promise<void> {
  const { idleMilliseconds } = DOWNLOAD_LIMITS;
  const control = new AbortController();
  const idle = setTimeout(() => control.abort(new Error(`silent for ${idleMilliseconds / 1000} s`)), idleMilliseconds);
  try {
    const response = await fetch(url, { signal: control.signal });
    const { status, body } = response;
    if (status >= 500 || status === 408 || status === 429) throw new Error(`HTTP ${status}`);
    if (status !== 200 || !body) throw new UserError(`${url}: HTTP ${status}`);
    const stated = Number(response.headers.get('content-length'));
    if (stated > maxBytes) throw tooLarge(url, maxBytes);
    // The length of an archive is often unknown (0), and that of a compressed answer is not what arrives here.
    const task = reporter.task(`Downloading ${name}`, response.headers.has('content-encoding') ? 0 : stated, 'bytes');
    const counted = async function* (): AsyncGenerator<Uint8Array> {
      let received = 0;
      for await (const chunk of body) {
        idle.refresh();
        received += chunk.length;
        if (received > maxBytes) throw tooLarge(url, maxBytes);
        task.advance(chunk.length);
        yield chunk;
      }
    };
    await pipeline(counted, createWriteStream(path)).finally(() => task.finish());
  } finally {
    clearTimeout(idle);
    control.abort();
  }
}

async function download(url: string, path: string, maxBytes: number, name: string, reporter: Reporter): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  for (let tries = 1; ; tries++) {
    try {
      return await attempt(url, path, maxBytes, name, reporter);
    } catch (cause) {
      if (cause instanceof UserError) throw cause;
      // `fetch` says only "fetch failed", and keeps the reason in its cause.
      const failure = `${url}: ${errorMessage((cause as Error).cause ?? cause) || errorMessage(cause)}`;
      if (tries >= DOWNLOAD_LIMITS.attempts) throw new UserError(failure, { cause });
      reporter.warn(`${failure}; trying again`);
      await sleep(DOWNLOAD_LIMITS.retryMilliseconds * tries);
    }
  }
}

/** Unpacks the plain files of one folder. The archive's top folder, named after the commit, is left off. */
async function unpack(archive: string, wanted: string, folder: string, url: string): Promise<void> {
  const { extract } = await import('tar');
  let bytes = 0;
  await extract({
    file: archive,
    cwd: folder,
    strip: 1,
    strict: true,
    preserveOwner: false,
    filter: (path, entry): boolean => {
      const isWanted = path.startsWith(`${wanted}/`, path.indexOf('/') + 1) && 'type' in entry && entry.type === 'File';
      if (isWanted) bytes += entry.size;
      return isWanted && bytes <= DOWNLOAD_LIMITS.archiveBytes;
    },
  }).catch((cause: unknown) => {
    throw new UserError(`${url}: cannot be unpacked (${errorMessage(cause)})`, { cause });
  });
  if (bytes > DOWNLOAD_LIMITS.archiveBytes) throw tooLarge(url, DOWNLOAD_LIMITS.archiveBytes);
  if (bytes === 0) throw new UserError(`${url}: has no files in ${wanted}`);
}

/** Puts a source's files under `folder`, at their paths in the repository. `host` is GitHub or a mirror of it. */
export async function downloadSource(source: Source, host: string, folder: string, reporter: Reporter): Promise<void> {
  const repository = `${host}/${source.repository}`;
  if ('files' in source) {
    for (const file of source.files) {
      const url = `${repository}/raw/${source.commit}/${file}`;
      await download(url, join(folder, file), DOWNLOAD_LIMITS.fileBytes, file, reporter);
    }
    return;
  }
  const url = `${repository}/archive/${source.commit}.tar.gz`;
  const archive = join(folder, `${source.commit}.tar.gz`);
  await download(url, archive, DOWNLOAD_LIMITS.archiveBytes, source.repository, reporter);
  await unpack(archive, source.folder, folder, url);
  await rm(archive);
}
