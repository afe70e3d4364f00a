import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { CORPUS_FILES, type CorpusName } from './names.js';

/** The folder of a corpus. */
export async function ensureCorpus(name: CorpusName, _reporter: Reporter): Promise<string> {
  const folder = resolve(process.env.ACBILSTM_DATA || 'data', name);
  if (CORPUS_FILES[name].every((file) => existsSync(join(folder, file)))) return folder;
  throw new UserError(`${folder}: the ${name} corpus is missing; point ACBILSTM_DATA at the folder that holds it`);
}
