// export.json and samples.json. docs/reference/exporting.md describes both.
import { fieldsOf } from '../data/pairs.js';
import { type GraphBuilder, OUTPUT, type Rows } from '../engine/onnx/builder.js';
import { OPSET } from '../engine/onnx/writer.js';
import type { Task } from '../tasks/task.js';
import type { OnnxFile } from './run.js';

export const ONNX = 'model.onnx';
export const SAMPLES = 'samples.json';

export interface OnnxDescription extends OnnxFile {
  opset: number;
  output: { name: string; type: 'float32'; shape: ['batch', number]; description: string };
  steps: string[];
  samples: string;
  tolerance: number;
}

export function describeOnnx(graph: GraphBuilder, { labels, thresholds }: Task, isPairs?: boolean): OnnxDescription {
  return {
    file: ONNX,
    dataFiles: [...graph.dataFiles].sort(),
    opset: OPSET,
    inputs: graph.inputs,
    output: {
      name: OUTPUT,
      type: 'float32',
      shape: ['batch', labels.length],
      description: thresholds
        ? 'In the order of "labels". Each label applies where its probability is at least its entry in "thresholds".'
        : 'In the order of "labels". They add up to 1.',
    },
    steps: [
      `Trim white space from both ends of ${isPairs ? 'each text of the pair' : 'the text'}.`,
      ...graph.steps,
      `Each input has one row for each ${isPairs ? 'pair' : 'text'}. Pad the rows at their ends with zeros, to one length for each named ` +
        'axis, and to at least 1.',
    ],
    samples: SAMPLES,
    tolerance: graph.tolerance,
  };
}

/** One sample a line. */
export function samplesJson(texts: string[], inputs: Rows[], probabilities: Float32Array[]): string {
  const samples = texts.map((text, at) => ({
    ...fieldsOf(text),
    inputs: inputs[at],
    probabilities: [...probabilities[at]],
  }));
  return `[\n${samples.map((sample) => JSON.stringify(sample)).join(',\n')}\n]\n`;
}
