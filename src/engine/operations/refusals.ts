// What a model cannot do, and what to do in its place.
import * as tf from '@tensorflow/tfjs-core';
import { UserError } from '../../support/errors.js';

/** TensorFlow.js runs each operation in a scope of its name and this suffix. */
const SUFFIX = tf.OP_SCOPE_SUFFIX;

const RANDOM = /^(rand|random[A-Z]\w*|truncatedNormal|multinomial|dropout)$/;

export function refuseRandom(name: string): never {
  throw new UserError(
    `${name} cannot be used in a model or a loss: its numbers would not follow from the run's seed, and a compiled ` +
      'graph would repeat the same ones at every step. Use layers.dropout for dropout, and layers.kernel or ' +
      'layers.weight for weights with random first values.',
  );
}

export function checkScope(scopeName?: string | null): void {
  const name = scopeName?.endsWith(SUFFIX) ? scopeName.slice(0, -SUFFIX.length) : '';
  if (RANDOM.test(name)) refuseRandom(`tf.${name}`);
}

export function refuseVariables(name: string): never {
  throw new UserError(
    `${name} cannot be used in a model or a loss: its weights would be neither trained nor saved. Declare them with ` +
      'layers.kernel or layers.weight, or use a layer such as layers.dense.',
  );
}

export function refuseDynamicShape(name: string): never {
  throw new UserError(
    `${name} cannot be used in a model or a loss: the shape of its result depends on the values, and a graph's ` +
      'shapes are fixed. Keep the shape, and mask with tf.where or tf.mul.',
  );
}

export function refuseReading(): never {
  throw new UserError(
    'tf.print, print(), dataSync() and arraySync() read a tensor, and a tensor has no values while a model is being ' +
      'compiled. Remove the call, or debug with --set engine=eager.',
  );
}

/** `call` is the kernel with the types of its inputs. */
export function refuseKernel(kernel: string, call: string): never {
  if (kernel === 'Unique') refuseDynamicShape('tf.unique');
  const outermost = tf.engine().state.scopeStack.find(({ name }) => name.endsWith(SUFFIX));
  const name = outermost ? `tf.${outermost.name.slice(0, -SUFFIX.length)}` : kernel;
  throw new UserError(
    `${name} cannot be compiled, since no engine has a rule for ${call}. Write it in the operations that ` +
      'docs/reference/operations.md lists, or try it out with --set engine=eager.',
  );
}
