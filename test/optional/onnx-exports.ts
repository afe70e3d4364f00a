import { readFileSync } from 'node:fs';
import { create, toBinary } from '@bufbuild/protobuf';
import { TensorProto_DataType as DataType, ModelProtoSchema, TensorProto_DataLocation } from 'onnx-buf';
import { bytesOf } from '../../src/support/arrays.js';
import { floats } from '../support/engines.js';
import { fixture } from '../support/helpers.js';

const config = JSON.parse(readFileSync(fixture('tiny-bert/config.json'), 'utf8'));

function valueInfo(name, elemType, dims) {
  const dim = dims.map((value) => ({ value: { case: 'dimParam', value } }));
  return { name, type: { value: { case: 'tensorType', value: { elemType, shape: { dim } } } } };
}

/** The files of an encoder that looks each token up in a table, with the tokenizer of the tiny BERT. */
export function tableExport({
  file = 'onnx/model.onnx',
  output = 'last_hidden_state',
  width = config.hidden_size,
  seed = 0,
  isSplit = false,
} = {}) {
  const rawData = bytesOf(floats([config.vocab_size, width], seed).data);
  const location = `${file.split('/').at(-1)}_data`;
  const values = isSplit
    ? { dataLocation: TensorProto_DataLocation.EXTERNAL, externalData: [{ key: 'location', value: location }] }
    : { rawData };
  const graph = {
    name: 'table',
    initializer: [{ name: 'table', dataType: DataType.FLOAT, dims: [config.vocab_size, width].map(BigInt), ...values }],
    node: [{ opType: 'Gather', input: ['table', 'input_ids'], output: [output] }],
    input: [valueInfo('input_ids', DataType.INT64, ['B', 'T'])],
    output: [valueInfo(output, DataType.FLOAT, ['B', 'T', 'D'])],
  };
  return {
    'config.json': JSON.stringify(config),
    'vocab.txt': readFileSync(fixture('tiny-bert/vocab.txt')),
    [file]: toBinary(
      ModelProtoSchema,
      create(ModelProtoSchema, { irVersion: 9n, opsetImport: [{ version: 17n }], graph }),
    ),
    ...(isSplit && { [`${file}_data`]: rawData }),
  };
}
