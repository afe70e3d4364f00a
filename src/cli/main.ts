#!/usr/bin/env node
import { runProgram } from './program.js';

// `print` reports a failed write of a result, and a lost line of progress must not end a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

process.exitCode = await runProgram(process.argv.slice(2));
// After a signal, an abandoned download must not keep the process alive.
if (process.exitCode > 128) process.stderr.write('', () => process.exit());
