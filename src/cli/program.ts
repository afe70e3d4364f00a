import { createRequire } from 'node:module';
import { inspect } from 'node:util';
import yargs, { type Arguments, type Argv } from 'yargs';
import { explainFullDisk } from '../storage/files.js';
import { UserError } from '../support/errors.js';
import { suggest } from '../support/suggest.js';
import type { Command, CommandGroup } from './command.js';
import { cacheCommands } from './commands/cache.js';
import { compareCommand } from './commands/compare.js';
import { dataCommands } from './commands/data.js';
import { distillCommand } from './commands/distill.js';
import { doctorCommand } from './commands/doctor.js';
import { evaluateCommand } from './commands/evaluate.js';
import { experimentCommand } from './commands/experiment.js';
import { explainCommand } from './commands/explain.js';
import { exportCommand } from './commands/export.js';
import { featuresCommand } from './commands/features.js';
import { predictCommand } from './commands/predict.js';
import { reportCommand } from './commands/report.js';
import { serveCommand } from './commands/serve.js';
import { taskCommand } from './commands/task.js';
import { trainCommand } from './commands/train.js';
import { vectorCommands } from './commands/vectors/group.js';
import { ClosedPipeError, printMessage } from './output.js';

const program: CommandGroup = {
  name: 'acbilstm',
  summary: 'Classify Chinese short texts',
  commands: [
    trainCommand,
    evaluateCommand,
    compareCommand,
    predictCommand,
    explainCommand,
    featuresCommand,
    exportCommand,
    serveCommand,
    distillCommand,
    experimentCommand,
    reportCommand,
    dataCommands,
    vectorCommands,
    cacheCommands,
    doctorCommand,
    taskCommand,
  ],
};

/** Flags arrive as typed, and words stay text. */
const PARSING = {
  'boolean-negation': false,
  'camel-case-expansion': false,
  'dot-notation': false,
  'greedy-arrays': false,
  'parse-numbers': false,
  'parse-positional-numbers': false,
  'short-option-groups': false,
};

const BUILT_IN_FLAGS = ['help', 'h', 'version'];

/** Runs one command line and resolves to its exit code. */
export async function runProgram(argv: string[]): Promise<number> {
  try {
    return await dispatch(argv);
  } catch (thrown) {
    if (thrown instanceof ClosedPipeError) return 0;
    const error = explainFullDisk(thrown);
    printMessage(`error: ${error instanceof UserError ? error.message : inspect(error)}`);
    return error instanceof UserError ? 2 : 1;
  }
}

async function dispatch(argv: string[]): Promise<number> {
  const { target, path, rest } = findTarget(argv);
  const parser = yargs(rest)
    .scriptName(path)
    .locale('en')
    .parserConfiguration(PARSING)
    .version(createRequire(import.meta.url)('../../package.json').version)
    .alias('help', 'h')
    .wrap(Math.min(process.stdout.columns || 100, 100))
    .exitProcess(false)
    .fail((message, error) => {
      throw error instanceof UserError ? error : new UserError(`${message}; see "${path} --help"`);
    });
  if ('commands' in target) return runGroup(parser, target);
  // yargs would take a last word "help", which may be a text to label, for the flag.
  const firstOf = rest.find((word) => ['--help', '-h', '--'].includes(word));
  if (firstOf === undefined || firstOf === '--') parser.help(false);
  return runCommand(parser, target, path);
}

/** Follows the leading words down the tree of commands. */
function findTarget(argv: string[]): { target: Command | CommandGroup; path: string; rest: string[] } {
  let target: Command | CommandGroup = program;
  let path = program.name;
  let rest = argv[0] === 'help' ? [...argv.slice(1), '--help'] : argv;
  while ('commands' in target && rest.length > 0 && !rest[0].startsWith('-')) {
    const [word] = rest;
    const next: Command | CommandGroup | undefined = target.commands.find(({ name }) => name === word);
    if (!next) {
      const names = target.commands.map(({ name }) => name);
      throw new UserError(`${path} has no command "${word}"; ${suggest(word, names)}`);
    }
    [target, path, rest] = [next, `${path} ${word}`, rest.slice(1)];
  }
  return { target, path, rest };
}

async function runGroup(parser: Argv, group: CommandGroup): Promise<number> {
  parser.usage(`$0 <command>\n\n${group.summary}`);
  for (const command of group.commands) parser.command(command.name, command.summary);
  const args = await parser.parse();
  if (args.help || args.version) return 0;
  throw new UserError(`name a command first\n\n${await parser.getHelp()}`);
}

async function runCommand(parser: Argv, command: Command, path: string): Promise<number> {
  const { words: wanted = [] } = command;
  const synopsis = Array.isArray(wanted) ? wanted : [`[${wanted.anyNumberOf}...]`];
  parser.usage(`${['$0', ...synopsis, '[options]'].join(' ')}\n\n${command.summary}`).options(command.options);
  if (command.examples) parser.epilogue(`Examples:\n${command.examples.map((one) => `  $0 ${one}`).join('\n')}`);
  // Before yargs' own checks, so that a misspelt --checkpoint is called that, not missing.
  parser.middleware((args) => checkFlags(args, command, path), true);

  const args = await parser.parse();
  if (args.help || args.version) return 0;
  const words = args._.map(String);
  if (Array.isArray(wanted) && words.length !== wanted.length) {
    const problem =
      words.length > wanted.length ? `unexpected "${words[wanted.length]}"` : `${wanted[words.length]} is missing`;
    const cure = wanted.length === 0 && command.options.data ? 'to read a file, put --data before it, or ' : '';
    throw new UserError(`${problem}; ${cure}see "${path} --help"`);
  }
  const run = async (): Promise<number> => (await command.run({ ...args, words })) ?? 0;
  return args.plugin ? (await import('../config/plugins.js')).withPlugins(args.plugin as string[], run) : run();
}

function checkFlags(args: Arguments, command: Command, path: string): void {
  if (args.help || args.version) return;
  const known = Object.keys(command.options);
  for (const [flag, value] of Object.entries(args)) {
    if (['_', '--', '$0', ...BUILT_IN_FLAGS].includes(flag)) continue;
    if (!known.includes(flag)) throw new UserError(`${path} has no option --${flag}; ${adviseOn(flag, command)}`);
    if (Array.isArray(value) && !command.options[flag].array) throw new UserError(`--${flag} is given twice; keep one`);
    if (value === '') throw new UserError(`--${flag} needs a value; see "${path} --help"`);
  }
}

function adviseOn(flag: string, command: Command): string {
  if (command.options.set && /^[a-z]+\.[a-z.]+$/i.test(flag)) return `did you mean "--set ${flag}=…"?`;
  const flags = [...Object.keys(command.options), 'help'].map((name) => `--${name}`);
  const advice = suggest(`--${flag}`, flags);
  const takesTexts = command.words !== undefined && !Array.isArray(command.words);
  return takesTexts && !advice.endsWith('?') ? `${advice}, or put "--" before texts that start with "-"` : advice;
}
