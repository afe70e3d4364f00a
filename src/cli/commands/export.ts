import type { ExportResult } from '../../api/export.js';
import { printable } from '../../support/printable.js';
import { formatBytes } from '../../support/units.js';
import { checkpointOption, defineCommand, jsonOption, pluginOption, setOption, textOption } from '../command.js';
import { print, toJson } from '../output.js';
import { runStoppable } from '../stoppable.js';

function agreement(difference: number): string {
  const how = difference === 0 ? "are the run's" : `differ from the run's by at most ${difference.toExponential(1)}`;
  return `On the sample texts, its probabilities ${how}.`;
}

function summary({ folder, bytes, onnx, runner, transformers }: ExportResult): string {
  if (transformers) {
    const { architecture, difference, notes } = transformers;
    const exported = `Exported a ${architecture} to ${folder} (${formatBytes(bytes)}).`;
    return [exported, ...(difference === null ? [] : [agreement(difference)]), ...notes]
      .map((line) => printable(line))
      .join('\n');
  }
  const lines = [
    `Exported to ${printable(folder)} (${formatBytes(bytes)}). Give it to predict or serve as --checkpoint.`,
  ];
  if (onnx) {
    lines.push(
      `${printable(onnx.file)} takes ${onnx.inputs.join(', ')}; export.json says how to make them.`,
      agreement(onnx.difference),
    );
  }
  if (runner)
    lines.push(`From Python, import or run ${printable(runner)}. Its packages are in requirements.txt beside it.`);
  return lines.join('\n');
}

export const exportCommand = defineCommand({
  name: 'export',
  summary: 'Write a model as one folder that needs nothing else, with an ONNX file',
  options: {
    checkpoint: checkpointOption,
    out: { ...textOption('The folder to make; it must be new or empty'), demandOption: true },
    format: {
      ...textOption('With an ONNX file, or for that Python library'),
      choices: ['onnx', 'transformers'] as const,
      default: 'onnx' as const,
    },
    set: setOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: ['--checkpoint checkpoints/quickstart --out model'],
  async run({ checkpoint, out, format, set, json }): Promise<number | undefined> {
    const { exportModel } = await import('../../api/export.js');
    return runStoppable(
      (reporter, signal) => exportModel({ checkpoint, out, format, set, reporter, signal }),
      async (result): Promise<undefined> => {
        await print(json ? toJson(result) : summary(result));
      },
    );
  },
});
