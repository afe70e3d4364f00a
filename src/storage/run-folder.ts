// The folder that one training run writes to. Whenever the process dies, each name in it is a whole checkpoint.

import { existsSync } from 'node:fs';
import { appendFile, mkdir, readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errorMessage, UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import {
  BEST,
  type CheckpointFiles,
  DamagedCheckpoint,
  extendCheckpoint,
  listSteps,
  readCheckpoint,
  readFirstIntact,
  stepName,
  stepOf,
  writeCheckpoint,
} from './checkpoint.js';
import {
  explainDiskError,
  isDiskError,
  isFullDisk,
  LargeFile,
  PARTIAL_SUFFIX,
  renameWhenFree,
  writeAtomically,
} from './files.js';
import { publishFolder, REPLACED_SUFFIX, recoverFolder, remove } from './folders.js';
import { type Lock, tryLock } from './lock.js';

/** Also marks the folder as a run's. */
const LOCK = '.acbilstm.lock';
const KEPT_STEPS = 2;
/** What file managers leave in a folder that they have shown. */
const CLUTTER = ['.DS_Store', 'Thumbs.db', 'desktop.ini'];

function isCheckpointName(name: string): boolean {
  return name === BEST || stepOf(name) !== undefined;
}

/** The checkpoint that `name` is a temporary form of. */
function withoutSuffix(name: string, suffix: string): string | undefined {
  const stem = name.slice(0, -suffix.length);
  return name.endsWith(suffix) && isCheckpointName(stem) ? stem : undefined;
}

function isUnfinished(name: string): boolean {
  const isAtomicWrite = /\.[0-9a-f-]{36}\.\w+$/.test(name) && name.endsWith(PARTIAL_SUFFIX);
  return isAtomicWrite || withoutSuffix(name, PARTIAL_SUFFIX) !== undefined;
}

export class RunFolder {
  /** Steps that this process has written or checked, so that pruning need not read them again. */
  private readonly intactSteps = new Set<number>();

  private constructor(
    readonly folder: string,
    private readonly lock: Lock,
    private readonly reporter: Reporter,
  ) {}

  /** Makes the folder if need be, and becomes its only writer until `close`. */
  static async open(folder: string, { resume }: { resume: boolean }, reporter: Reporter): Promise<RunFolder> {
    let lock: Lock | undefined;
    try {
      await refuseForeign(folder);
      lock = await tryLock(join(folder, LOCK), reporter);
      if (!lock) {
        throw new UserError(
          `Another process is training in ${folder}. Wait for it or stop it, or choose another folder with --out.`,
        );
      }
      if (!resume) await refuseUsed(folder);
      await clearLeftovers(folder);
      return new RunFolder(folder, lock, reporter);
    } catch (error) {
      await lock?.release();
      throw explainDiskError(error, `Cannot write to ${folder}`, 'Choose another folder with --out.');
    }
  }

  /** The newest intact step, or undefined if the run has saved nothing. */
  async latest(): Promise<{ step: number; files: Record<string, Uint8Array> } | undefined> {
    const steps = await listSteps(this.folder);
    if (steps.length === 0) {
      if (!existsSync(join(this.folder, BEST))) return undefined;
      throw new UserError(
        `${this.folder} has a trained model in ${BEST}/, but no step-N/ folder to resume from. ` +
          'Restore one, or train into another folder with --out.',
      );
    }
    const folders = steps.map((step) => join(this.folder, stepName(step)));
    const { folder, files } = await readFirstIntact(folders, this.reporter);
    const step = steps[folders.indexOf(folder)];
    this.intactSteps.add(step);
    return { step, files };
  }

  /** Saves `step-N/`, and only then removes all but the last two intact steps. */
  async saveStep(step: number, files: CheckpointFiles): Promise<void> {
    await this.publish(stepName(step), files);
    this.intactSteps.add(step);
    let kept = 0;
    for (const saved of await listSteps(this.folder)) {
      if (kept < KEPT_STEPS && (await this.isIntact(saved))) kept++;
      else await this.discard(saved);
    }
  }

  saveBest(files: CheckpointFiles): Promise<void> {
    return this.publish(BEST, files);
  }

  /** For what is fitted to the best weights once training has ended. It spares writing those again. */
  addToBest(files: Record<string, string | Uint8Array>): Promise<void> {
    return this.save(BEST, (path) => extendCheckpoint(path, files));
  }

  /** Replaces a file of the run, such as its log, atomically. */
  writeFile(name: string, content: string | Uint8Array): Promise<void> {
    return this.save(name, (path) => writeAtomically(path, content));
  }

  /** For a file that others follow as it grows. A crash may leave its end torn. */
  appendFile(name: string, content: Uint8Array): Promise<void> {
    return this.save(name, async (path) => {
      await mkdir(dirname(path), { recursive: true });
      await appendFile(path, content);
    });
  }

  close(): Promise<void> {
    return this.lock.release();
  }

  private async publish(name: string, files: CheckpointFiles): Promise<void> {
    await this.save(name, (path) => publishFolder(path, { replace: true }, (folder) => writeCheckpoint(folder, files)));
    for (const [file, content] of Object.entries(files))
      if (content instanceof LargeFile) content.path = join(this.folder, name, file);
  }

  private async isIntact(step: number): Promise<boolean> {
    if (this.intactSteps.has(step)) return true;
    try {
      await readCheckpoint(join(this.folder, stepName(step)));
    } catch (error) {
      if (!(error instanceof DamagedCheckpoint)) throw error;
      this.reporter.warn(`Removing the damaged checkpoint ${error.folder}: ${error.problem}.`);
      return false;
    }
    this.intactSteps.add(step);
    return true;
  }

  private async discard(step: number): Promise<void> {
    const path = join(this.folder, stepName(step));
    // Renamed first, so that a half-deleted folder is never taken for a damaged checkpoint.
    await renameWhenFree(path, path + PARTIAL_SUFFIX);
    await remove(path + PARTIAL_SUFFIX);
    this.intactSteps.delete(step);
  }

  /** Runs a write to the path of `name`. If the disk refuses it, the message says what is kept. */
  private async save(name: string, write: (path: string) => Promise<void>): Promise<void> {
    const path = join(this.folder, name);
    try {
      await write(path);
    } catch (cause) {
      if (!isDiskError(cause)) throw cause;
      const [problem, cure] = isFullDisk(cause)
        ? ['the disk is full, or a quota or size limit is reached', 'Free some space']
        : [errorMessage(cause), 'Make the folder writable'];
      const kept = (await readdir(this.folder)).filter(isCheckpointName).sort();
      throw new UserError(
        `Cannot save ${path}: ${problem}. ` +
          (kept.length > 0 ? `What was saved before is kept: ${kept.join(', ')}. ` : 'There is no checkpoint yet. ') +
          `${cure}, or move the run to another disk, then run again with --resume.`,
        { cause },
      );
    }
  }
}

/** Comes before the lock, so that not even a lock file is put among someone's files. */
async function refuseForeign(folder: string): Promise<void> {
  const names = existsSync(folder) ? (await readdir(folder)).filter((name) => !CLUTTER.includes(name)) : [];
  if (names.length === 0 || names.includes(LOCK)) return;
  // A copy of a run may lack the hidden file.
  if (names.some((name) => isCheckpointName(name) && existsSync(join(folder, name, 'manifest.json')))) return;
  throw new UserError(
    `${folder} is not a run folder: it holds other files, such as ${names[0]}. Choose a new or empty folder with --out.`,
  );
}

async function refuseUsed(folder: string): Promise<void> {
  const names = await readdir(folder);
  if (names.some((name) => isCheckpointName(name) || withoutSuffix(name, REPLACED_SUFFIX))) {
    throw new UserError(
      `${folder} already holds a run. Continue it with --resume, choose another folder with --out, ` +
        'or delete it to start again.',
    );
  }
}

async function clearLeftovers(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const replaced = withoutSuffix(name, REPLACED_SUFFIX);
    if (replaced) await recoverFolder(join(folder, replaced));
    else if (isUnfinished(name)) await remove(join(folder, name));
  }
}
