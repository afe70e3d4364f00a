import { dirname } from 'node:path';
import { printable } from '../../support/printable.js';
import { defineCommand, forceOption, jsonOption, pluginOption, textOption } from '../command.js';
import { print, toJson } from '../output.js';
import { withReporter } from '../reporter.js';

export const reportCommand = defineCommand({
  name: 'report',
  summary: 'Write a page, tables and figures of a run or an experiment',
  words: ['DIR'],
  options: {
    out: textOption('The folder to write to, in place of DIR'),
    force: forceOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: ['checkpoints/quickstart'],
  async run({ words: [folder], out, force, json }): Promise<undefined> {
    const { report } = await import('../../api/report.js');
    const result = await withReporter((reporter) => report({ folder, out, force, reporter }));
    // The figures are many, so their folder stands for them.
    const places = new Set(result.files.map((file) => (/\.(svg|pdf)$/.test(file) ? dirname(file) : file)));
    await print(json ? toJson(result) : [...places].map(printable).join('\n'));
  },
});
