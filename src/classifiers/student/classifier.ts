import { setImmediate } from 'node:timers/promises';
import type { GraphBuilder, Symbolic } from '../../engine/onnx/builder.js';
import { ngramGraph } from '../../features/ngram-graph.js';
import { type Analyser, loadAnalyser, longTextWarner, type NgramSettings } from '../../features/ngrams.js';
import { Vectoriser } from '../../features/vectoriser.js';
import type { CheckpointFiles } from '../../storage/checkpoint.js';
import { readJson, WEIGHTS } from '../../storage/checkpoint-files.js';
import { decodeSafetensors, encodeSafetensors } from '../../storage/safetensors.js';
import { chunks, countWeights } from '../../support/arrays.js';
import type { Reporter } from '../../support/reporter.js';
import { taskOf } from '../../tasks/registry.js';
import type { Task, TaskState } from '../../tasks/task.js';
import type { Classifier } from '../classifier.js';
import { StudentNetwork, type StudentWeights } from './network.js';
import { OUTPUTS } from './outputs.js';
import type { StudentSettings } from './settings.js';

const STUDENT = 'student.json';
const TEXTS_AT_ONCE = 1024;

export interface ReadingSettings extends Omit<NgramSettings, 'model'> {
  model: StudentSettings;
}

interface StudentState extends TaskState {
  temperature: number;
  /** The settings, with what was chosen for those left out. Prediction does not need them. */
  trainedWith?: StudentSettings;
  ngrams: string[];
}

interface StudentParts extends Pick<StudentState, 'temperature' | 'trainedWith'> {
  settings: ReadingSettings;
  vectoriser: Vectoriser;
  network: StudentNetwork;
}

function ngramSettingsOf(settings: ReadingSettings): NgramSettings {
  return { ...settings, model: { unit: 'character', minNgram: 1, maxNgram: settings.model.maxNgram } };
}

export const analyserOf = (settings: ReadingSettings): Promise<Analyser> => loadAnalyser(ngramSettingsOf(settings));

/** A trained student. It needs no engine, encoder or segmenter. */
export class StudentClassifier implements Classifier {
  constructor(
    readonly task: Task,
    private held: StudentParts | undefined,
    private readonly warnOfLong: (texts: string[]) => void,
  ) {}

  static async load(
    settings: ReadingSettings,
    files: Record<string, Uint8Array>,
    reporter: Reporter,
  ): Promise<StudentClassifier> {
    const { temperature, trainedWith, ngrams, ...state } = readJson<StudentState>(files, STUDENT);
    const { idf, ...weights } = decodeSafetensors(files[WEIGHTS], WEIGHTS);
    const vectoriser = Vectoriser.restore(await analyserOf(settings), ngrams, idf.data);
    const task = taskOf(state);
    const network = new StudentNetwork(weights as StudentWeights, OUTPUTS[task.activation]);
    const parts = { settings, vectoriser, network, temperature, trainedWith };
    return new StudentClassifier(task, parts, longTextWarner(settings.text.maxCharacters, reporter));
  }

  private get parts(): StudentParts {
    if (!this.held) throw new Error('This classifier has been disposed.');
    return this.held;
  }

  get weightCount(): number {
    return countWeights(this.parts.network.weights);
  }

  /** What `load` reads. */
  files(): CheckpointFiles {
    const { vectoriser, network, temperature, trainedWith } = this.parts;
    const state: StudentState = { ...this.task.state, temperature, trainedWith, ngrams: vectoriser.ngrams };
    const idf = { shape: [vectoriser.idf.length], data: vectoriser.idf };
    return { [STUDENT]: JSON.stringify(state), [WEIGHTS]: encodeSafetensors({ ...network.weights, idf }) };
  }

  async probabilities(texts: string[]): Promise<Float32Array[]> {
    const { vectoriser, network, temperature } = this.parts;
    this.warnOfLong(texts);
    const rows: Float32Array[] = [];
    for (const part of chunks(texts, TEXTS_AT_ONCE)) {
      if (rows.length > 0) await setImmediate(); // Lets signal handlers run.
      for (const logits of network.logitsOf(vectoriser.transform(part)))
        rows.push(this.task.probabilities(logits, temperature));
    }
    return rows;
  }

  charactersRead(): number {
    return this.parts.settings.text.maxCharacters;
  }

  async hidden(texts: string[]): Promise<Float32Array[]> {
    const { vectoriser, network } = this.parts;
    this.warnOfLong(texts);
    return network.hiddenOf(vectoriser.transform(texts));
  }

  async graph(graph: GraphBuilder): Promise<Symbolic> {
    const [{ settings, vectoriser, temperature }, { tf }] = [this.parts, graph];
    const weights = await graph.weights(WEIGHTS);
    const reading = { vectoriser, settings: ngramSettingsOf(settings), stateFile: STUDENT };
    const product = ngramGraph(graph, { idf: weights.idf, kernel: weights['hidden.kernel'] }, reading);
    return graph.call<string>({ ...weights, product }, (given) => {
      const hidden = tf.relu(tf.add(given.product, given['hidden.bias']));
      return tf.div(tf.add(tf.matMul(hidden, given['output.kernel'], false, true), given['output.bias']), temperature);
    });
  }

  async dispose(): Promise<void> {
    this.held = undefined;
  }
}
