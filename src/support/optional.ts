import { createRequire } from 'node:module';
import { errorMessage, UserError } from './errors.js';

/** The optional peers: the version to install, the setting that needs it, and the one that does without. */
export const OPTIONAL_PACKAGES = {
  '@tensorflow/tfjs-node-gpu': { version: '4.22.0', setting: 'engine: tensorflow', instead: 'engine: onnx' },
  '@huggingface/transformers': {
    version: '4.3.2',
    setting: 'encoder.type: transformers-js',
    instead: 'encoder.type: bert',
  },
  nodejieba: { version: '3.4.4', setting: 'segmenter: nodejieba', instead: 'segmenter: jieba' },
};

export type OptionalPackage = keyof typeof OPTIONAL_PACKAGES;

const require = createRequire(import.meta.url);

/** The package's entry file, or undefined if it is not installed. */
export function findOptional(name: OptionalPackage): string | undefined {
  try {
    return require.resolve(name);
  } catch {
    return undefined;
  }
}

export function installCommand(name: OptionalPackage): string {
  return `npm install ${name}@${OPTIONAL_PACKAGES[name].version}`;
}

/** npm skips an optional peer of the very project that it is run in, unless it is taken as something else. */
export function installAdvice(name: OptionalPackage): string {
  return (
    `Run "${installCommand(name)}" where acbilstm is installed ` +
    '(add -g if that is global, or --no-save --save-dev in a checkout of acbilstm)'
  );
}

export function requireOptional<Exports>(name: OptionalPackage): Exports {
  const { setting, instead } = OPTIONAL_PACKAGES[name];
  if (!findOptional(name)) {
    throw new UserError(`${setting} needs the optional package ${name}. ${installAdvice(name)}, or set ${instead}.`);
  }
  try {
    return require(name);
  } catch (cause) {
    throw new UserError(
      `${setting} needs ${name}, which is installed but did not load: ${errorMessage(cause).trim().split('\n')[0]}\n` +
        `Its native part may be missing. Run "npm rebuild ${name}" (docs/reference/installing.md has more), or set ${instead}.`,
      { cause },
    );
  }
}
