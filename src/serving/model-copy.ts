// The served model's identity, and the private copy from which its process starts again whatever becomes of the folder.
import { constants, existsSync } from 'node:fs';
import { cp, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { writeCheckpoint } from '../storage/checkpoint.js';
import { BUNDLED_ENCODER, EXPORT } from '../storage/checkpoint-files.js';
import { sha256 } from '../storage/files.js';
import { errorMessage } from '../support/errors.js';
import { pluggedIn } from '../support/plugins.js';
import type { Reporter } from '../support/reporter.js';

type Files = Record<string, Uint8Array>;

/** Of the checkpoint's files as `sha256sum` lists them, and of any plugins. Those files hold the encoder's hash. */
export function hashOf(files: Files): string {
  const lines = Object.keys(files)
    .sort()
    .map((name) => `${sha256(files[name])}  ${name}\n`);
  return sha256([...lines, ...pluggedIn().map(({ source }) => source?.sha256)].join(''));
}

/** It writes the very bytes that were read. A server that cannot write them still serves. */
export async function writeCopy(copy: string, checkpoint: string, files: Files, reporter: Reporter): Promise<void> {
  try {
    const encoder = join(checkpoint, BUNDLED_ENCODER);
    await mkdir(copy, { mode: 0o700 });
    await writeCheckpoint(copy, files);
    if (!(EXPORT in files && existsSync(encoder))) return;
    const options = { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE };
    await cp(encoder, join(copy, BUNDLED_ENCODER), options);
  } catch (error) {
    await removeCopy(copy);
    reporter.warn(
      `No copy of the model can be kept (${errorMessage(error)}), so a restart will read ${checkpoint} again. ` +
        'Set TMPDIR to a folder with room.',
    );
  }
}

/** It may never have been made, in a folder that is not there. */
export function removeCopy(copy: string): Promise<void> {
  return rm(copy, { recursive: true, force: true }).catch(() => {});
}
