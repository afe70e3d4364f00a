// One checkpoint: a folder of files, and a manifest with their hashes.

import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { mkdir, readdir, readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { errorCode, errorMessage, UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { BEST_WEIGHTS, PROMPT, SPARSE_WEIGHTS, WEIGHTS } from './checkpoint-files.js';
import { inPieces, LargeFile, sha256, writeAtomically, writeSynced } from './files.js';
import { syncFolder } from './folders.js';

/** A large file may come in parts, which spares a copy. */
export type CheckpointFiles = Record<string, string | Uint8Array | Uint8Array[] | LargeFile>;

export const BEST = 'best';
const MANIFEST = 'manifest.json';
const RUN_FORMAT = 1;
/** The newest format. Only an export, a sparse SVM and a prompt model need it: see docs/reference/checkpoints.md. */
export const NEWEST_FORMAT = 2;
const PIECE_BYTES = 2 ** 19;
const FILE_NAME = /^\w[\w.-]*$/;

const manifestSchema = z.object({ formatVersion: z.int(), files: z.record(z.string().regex(FILE_NAME), z.string()) });

/** A checkpoint that is not as it was saved. An older one may stand in for it. */
export class DamagedCheckpoint extends UserError {
  constructor(
    readonly folder: string,
    readonly problem: string,
  ) {
    super(`The checkpoint ${folder} is damaged: ${problem}. Restore it from a copy, or use another one of its run.`);
  }
}

/** Every format version ends with the hash of all before it, which tells a newer manifest from a damaged one. */
function sealManifest(content: object): string {
  return `${JSON.stringify({ ...content, sha256: sha256(JSON.stringify(content)) }, null, 2)}\n`;
}

/** Gives the SHA-256. It is taken a piece at a time between the writes, so that it never holds up training for long. */
async function writeHashed(path: string, content: string | Uint8Array | Uint8Array[]): Promise<string> {
  const hash = createHash('sha256');
  async function* pieces(): AsyncGenerator<Uint8Array> {
    for (const piece of inPieces(content, PIECE_BYTES)) {
      hash.update(piece);
      yield piece;
    }
  }
  await writeSynced(path, pieces());
  return hash.digest('hex');
}

/** Fills `folder`, and returns when the disk has all of it. */
export async function writeCheckpoint(
  folder: string,
  files: CheckpointFiles,
  formatVersion = SPARSE_WEIGHTS in files || PROMPT in files ? NEWEST_FORMAT : RUN_FORMAT,
): Promise<void> {
  await mkdir(folder, { recursive: true });
  const hashes: Record<string, string> = {};
  for (const name of Object.keys(files).sort()) {
    if (!FILE_NAME.test(name) || name === MANIFEST) throw new Error(`a checkpoint cannot hold a file named ${name}`);
    const [path, content] = [join(folder, name), files[name]];
    hashes[name] = await (content instanceof LargeFile
      ? content.writeTo(path).then(() => content.hash)
      : writeHashed(path, content));
  }
  await writeSynced(join(folder, MANIFEST), sealManifest({ formatVersion, files: hashes }));
  await syncFolder(folder);
}

/** Adds files that the checkpoint does not list yet. They count only once the manifest is replaced, which is atomic. */
export async function extendCheckpoint(folder: string, files: Record<string, string | Uint8Array>): Promise<void> {
  const { formatVersion, files: hashes } = await readManifest(folder);
  for (const [name, content] of Object.entries(files)) {
    if (name in hashes) throw new Error(`the checkpoint already holds ${name}`);
    hashes[name] = await writeHashed(join(folder, name), content);
  }
  await syncFolder(folder);
  await writeAtomically(join(folder, MANIFEST), sealManifest({ formatVersion, files: hashes }));
  await syncFolder(folder);
}

/** Reads every file that the manifest lists, checking its hash. */
export async function readCheckpoint(folder: string): Promise<Record<string, Uint8Array>> {
  const files: Record<string, Uint8Array> = {};
  for (const [name, hash] of Object.entries((await readManifest(folder)).files)) {
    const content = await readPart(folder, name);
    if (sha256(content) === hash) files[name] = content;
    else if (/\.(json|py|txt)$/.test(name) && sha256(withoutCrLf(content)) === hash)
      files[name] = Buffer.from(withoutCrLf(content));
    else throw new DamagedCheckpoint(folder, `${name} does not match its hash`);
  }
  return files;
}

/** Undoes Git's conversion of line ends on Windows. The hash then shows whether that was the only change. */
function withoutCrLf(content: Buffer): string {
  return content.toString().replaceAll('\r\n', '\n');
}

async function readPart(folder: string, name: string): Promise<Buffer> {
  try {
    return await readFile(join(folder, name));
  } catch (error) {
    const code = errorCode(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') throw new DamagedCheckpoint(folder, `${name} is missing`);
    if (code === 'EIO') throw new DamagedCheckpoint(folder, `the disk cannot read ${name}`);
    // The file may be sound, so it must not be passed over and pruned as damaged.
    throw new UserError(`Cannot read ${join(folder, name)} (${errorMessage(error)}). Check its permissions.`, {
      cause: error,
    });
  }
}

async function readManifest(folder: string): Promise<z.output<typeof manifestSchema>> {
  const text = withoutCrLf(await readPart(folder, MANIFEST));
  const damaged = new DamagedCheckpoint(folder, `${MANIFEST} does not match its own hash`);
  let content: { formatVersion?: unknown };
  try {
    const { sha256: _, ...rest } = JSON.parse(text);
    content = rest;
  } catch {
    throw damaged;
  }
  if (typeof content.formatVersion === 'number' && sealManifest(content) === text) {
    if (content.formatVersion > NEWEST_FORMAT) {
      throw new UserError(
        `The checkpoint ${folder} has format version ${content.formatVersion}, and this acbilstm reads up to ` +
          `version ${NEWEST_FORMAT}. Upgrade acbilstm.`,
      );
    }
    const { data: manifest } = manifestSchema.safeParse(content);
    if (manifest) return manifest;
  }
  throw damaged;
}

export function stepName(step: number): string {
  return `step-${step}`;
}

/** The N of the name `step-N`. */
export function stepOf(name: string): number | undefined {
  const match = /^step-(0|[1-9]\d*)$/.exec(name);
  return match ? Number(match[1]) : undefined;
}

/** The steps that a run folder has checkpoints of, newest first. */
export async function listSteps(runFolder: string): Promise<number[]> {
  return (await readdir(runFolder)).flatMap((name) => stepOf(name) ?? []).sort((a, b) => b - a);
}

/** The first intact checkpoint among `folders`. The damaged ones before it are named in warnings. */
export async function readFirstIntact(
  folders: string[],
  reporter: Reporter,
): Promise<{ folder: string; files: Record<string, Uint8Array> }> {
  const problems: string[] = [];
  for (const folder of folders) {
    try {
      const files = await readCheckpoint(folder);
      for (const problem of problems) reporter.warn(`The checkpoint ${problem}. Using ${basename(folder)} instead.`);
      return { folder, files };
    } catch (error) {
      if (!(error instanceof DamagedCheckpoint)) throw error;
      problems.push(`${folder} is damaged: ${error.problem}`);
    }
  }
  throw new UserError(
    `No usable checkpoint is left in ${dirname(folders[0])}:\n${problems.map((problem) => `  ${problem}\n`).join('')}` +
      'Restore the folder from a copy, or train again into another folder with --out.',
  );
}

/** Opens a checkpoint for prediction. `path` is a run folder, which means its best weights, or one checkpoint. */
export async function openCheckpoint(
  path: string,
  reporter: Reporter,
): Promise<{ folder: string; files: Record<string, Uint8Array> }> {
  const advice = 'Give --checkpoint the folder that "acbilstm train" wrote, or its best/ or step-N/ folder.';
  if (!existsSync(path)) throw new UserError(`There is no folder ${path}. ${advice}`);
  if (!statSync(path).isDirectory()) throw new UserError(`${path} is a file. ${advice}`);

  const best = join(path, BEST);
  const folders = (await listSteps(path)).map((step) => join(path, stepName(step)));
  const hasBest = existsSync(best);
  if (hasBest) folders.unshift(best);
  if (folders.length === 0) {
    if ([MANIFEST, WEIGHTS].some((name) => existsSync(join(path, name)))) {
      return { folder: path, files: await readCheckpoint(path) };
    }
    throw new UserError(`${path} holds no checkpoint. ${advice}`);
  }

  const { folder, files } = await readFirstIntact(folders, reporter);
  if (folder === best) return { folder, files };
  const { [BEST_WEIGHTS]: bestWeights, ...others } = files;
  reporter.warn(
    `${best} is ${hasBest ? 'damaged' : 'missing'}, so these are ` +
      (bestWeights
        ? `the best weights up to ${basename(folder)}, from the copy kept there.`
        : `the current weights of ${basename(folder)}, which has no best ones yet.`),
  );
  return { folder, files: bestWeights ? { ...others, [WEIGHTS]: bestWeights } : files };
}
