// Loaded ahead of the compiled command line, so that a real signal lands at an exact place on every run.
// The events are `step N`, `open PATH` and `rename PATH`, each just before it happens. The process says
// `tripped: EVENT` and sends itself `signal` at the `count`th one that matches `at`.
import { promises, writeSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { Trainer } from '../../dist/training/trainer.js';

const { at, count, signal } = JSON.parse(process.env.TRIPWIRE);
let matches = 0;

function watch(owner, name, describe) {
  const original = owner[name];
  owner[name] = function (first, ...rest) {
    const event = `${name} ${describe(first)}`;
    if (new RegExp(at).test(event) && ++matches === count) {
      writeSync(2, `tripped: ${event}\n`);
      process.kill(process.pid, signal);
    }
    return original.call(this, first, ...rest);
  };
}

watch(Trainer.prototype, 'step', ({ step }) => step);
watch(promises, 'open', String);
watch(promises, 'rename', String);
syncBuiltinESMExports();
