// Loaded ahead of the compiled command line. It says `imports: PACKAGE` whenever a module imports one.
import { writeSync } from 'node:fs';
import { register } from 'node:module';
import { isMainThread } from 'node:worker_threads';

export function resolve(specifier, context, next) {
  if (!/^(\.|\w+:)/.test(specifier)) writeSync(2, `imports: ${specifier}\n`);
  return next(specifier, context);
}

if (isMainThread) register(import.meta.url);
