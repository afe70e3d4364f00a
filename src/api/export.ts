import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Classifier } from '../classifiers/classifier.js';
import type { Overrides } from '../config/overrides.js';
import type { Config } from '../config/schema.js';
import { NO_HINTS } from '../data/settings.js';
import { encoders, withModelAt } from '../encoders/registry.js';
import { publishExport, vacantPath } from '../export/publish.js';
import type { TransformersExport } from '../export/transformers.js';
import type { RunRecord } from '../runs/record.js';
import { type LoadOptions, openSavedModel, type SavedModel } from '../runs/saved-model.js';
import { BUNDLED_ENCODER } from '../storage/checkpoint-files.js';
import { InterruptedError, UserError } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';

export interface ExportOptions extends LoadOptions {
  /** A run folder, or its `best` or `step-N` folder. */
  checkpoint: string;
  /** The folder to make. It must be new or empty. */
  out: string;
  /** Left out: `onnx`. `transformers` writes a folder for that Python library. */
  format?: 'onnx' | 'transformers';
  /** Stops the export, which then leaves nothing. */
  signal?: AbortSignal;
}

export interface ExportResult {
  folder: string;
  /** Of all its files. */
  bytes: number;
  /** Null if this kind of model has none. `difference` is its largest from the run's probabilities, on the samples. */
  onnx: { file: string; inputs: string[]; difference: number } | null;
  /** The path of the Python runner. Null with no ONNX file, or where it could not read texts as the model does. */
  runner: string | null;
  /** Only in that format, which has no ONNX file. */
  transformers?: TransformersExport;
}

/** The run's settings with no path of this machine. The stop words themselves are in the checkpoint. */
function portable({ data, text, encoder, training, ...rest }: Config): Config {
  const { stopWords } = text;
  return {
    ...rest,
    data: { ...data, path: undefined, train: undefined, dev: undefined, test: undefined, ...NO_HINTS },
    text: { ...text, stopWords: Array.isArray(stopWords) ? stopWords.map((path) => basename(path)) : stopWords },
    encoder: withModelAt(
      `./${BUNDLED_ENCODER}`,
      (encoders.of(encoder).portable?.(encoder) ?? encoder) as typeof encoder,
    ),
    training: { ...training, startFrom: undefined },
  };
}

function portableRecord({ config, plugins, ...rest }: RunRecord): RunRecord {
  const named = plugins?.map((plugin) => ({ ...plugin, file: plugin.file && basename(plugin.file) }));
  return { config: portable(config), ...rest, earlier: undefined, plugins: named };
}

/** The ONNX file is checked on the CPU, and a GPU rounds 8-bit sums differently. */
function onCpu(set: Overrides = []): Overrides {
  return Array.isArray(set) ? ['device=cpu', ...set] : { device: 'cpu', ...set };
}

async function withLoaded<Result>(
  saved: SavedModel,
  work: (classifier: Classifier) => Promise<Result>,
): Promise<Result> {
  const classifier = await saved.load();
  try {
    return await work(classifier);
  } finally {
    await classifier.dispose();
  }
}

async function sizeOf(folder: string): Promise<number> {
  const entries = await Promise.all(
    (await readdir(folder, { recursive: true })).map((name) => stat(join(folder, name))),
  );
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}

/** Writes a trained model as one folder that needs nothing else, and checks it against the run before it appears. */
export async function exportModel(options: ExportOptions): Promise<ExportResult> {
  const { checkpoint, out, set, signal, reporter = silentReporter } = options;
  if (typeof out !== 'string' || out === '') throw new UserError('out is missing; name the folder to make.');
  const { format = 'onnx' } = options;
  if (format !== 'onnx' && format !== 'transformers') {
    throw new UserError(`format cannot be ${JSON.stringify(format)}; use "onnx" or "transformers".`);
  }
  const path = await vacantPath(out);
  // The samples are long on purpose, and that they are cut is no news about the user's texts.
  const quiet: Reporter = {
    info: silentReporter.info,
    warn: (message) => reporter.warn(message),
    task: (...args) => reporter.task(...args),
  };
  const run = await openSavedModel(checkpoint, { set: onCpu(set), reporter: quiet });
  const saved = await (await import('../runs/merge-adapters.js')).withAdaptersMerged(run, format === 'onnx', quiet);
  const stopIfAsked = (): void => {
    if (signal?.aborted) throw new InterruptedError('Stopped. Nothing was exported.');
  };
  if (format === 'transformers') {
    const { writeTransformers } = await import('../export/transformers.js');
    reporter.info('Writing the model.');
    const transformers = await publishExport(path, (folder) =>
      writeTransformers(folder, saved, quiet).finally(stopIfAsked),
    );
    return { folder: path, bytes: await sizeOf(path), onnx: null, runner: null, transformers };
  }
  const [{ openEngine }, { writeFolder }, { checkCopy, checkOnnx }] = await Promise.all([
    import('../engine/open.js'),
    import('../export/folder.js'),
    import('../export/verify.js'),
  ]);
  const engine = await openEngine(saved.config, reporter, signal);

  const written = await publishExport(path, async (folder) => {
    reporter.info('Writing the model.');
    const record = portableRecord({ ...saved.record, isPairs: saved.isPairs || undefined });
    const { description, samples } = await withLoaded(saved, (run) =>
      writeFolder(folder, run, saved.files, record, portable(saved.config)),
    );
    stopIfAsked();
    reporter.info(`Checking it against the run, on ${samples.texts.length} sample texts.`);
    const { device, precision, threads } = engine;
    const card = device === 'cuda' ? (saved.config.card ?? 0) : 0;
    const machine = { engine: saved.config.engine, device, card, precision, threads };
    const copy = await openSavedModel(folder, { set: machine });
    checkCopy(samples, await withLoaded(copy, (loaded) => loaded.probabilities(samples.texts, { cache: false })));
    stopIfAsked();
    if (!description.onnx) {
      reporter.warn(`The folder has no model.onnx, since ${description.whyNoOnnx}. acbilstm opens it as usual.`);
    } else if (!description.runner) {
      reporter.warn(
        `The folder has no Python runner, since ${description.whyNoRunner}. export.json describes the inputs.`,
      );
    }
    for (const { section, type, file = 'FILE' } of description.needsPlugins ?? []) {
      reporter.warn(
        `The folder does not hold ${section}.type "${type}", so acbilstm opens it only with --plugin ${file}.`,
      );
    }
    const checked = description.onnx && {
      file: join(path, description.onnx.file),
      inputs: description.onnx.inputs.map(({ name }) => name),
      difference: await checkOnnx(folder, description.onnx, samples, engine.threads),
    };
    stopIfAsked();
    return { onnx: checked, runner: description.runner && join(path, description.runner.file) };
  });
  return { folder: path, bytes: await sizeOf(path), ...written };
}
