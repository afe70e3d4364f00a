import type { FastifyError, FastifySchemaValidationError } from 'fastify';
import { TooManyWordsError } from '../classifiers/explanation.js';
import { errorMessage, UserError } from '../support/errors.js';

const EXAMPLE = 'send {"texts": ["一条新闻"]}';

/** An answer other than 200. Its message goes to the client. */
export class Refusal extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}

/** The model cannot answer, and is not being started again for this caller. */
export class ModelEndedError extends Error {}

export class ProcessEndedError extends ModelEndedError {}

/** Strict, since GBK read as UTF-8 would get a confident label for nonsense. */
export function parseBody(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    if (error instanceof SyntaxError)
      throw new Refusal(400, `The body is not JSON (${errorMessage(error)}); ${EXAMPLE}.`);
    throw new Refusal(400, 'The body is not UTF-8; convert it, or write other characters as \\uXXXX escapes.');
  }
}

export function refuseBody(errors: FastifySchemaValidationError[], part: string): Refusal {
  // An entry of `texts` is tried as a text and then as a pair. If it is a list, the second try says what is wrong.
  const [first, second] = errors;
  const isList =
    first.keyword === 'type' && second && (second.keyword !== 'type' || second.instancePath !== first.instancePath);
  const { keyword, instancePath, params, message } = isList ? second : first;
  if (part === 'querystring') {
    const place = instancePath.slice(1) || 'The query';
    const problem = keyword === 'additionalProperties' ? `has the unknown key "${params.additionalProperty}"` : message;
    return new Refusal(400, `${place} ${problem}; send the file's bytes to an address such as /label?type=xlsx.`);
  }
  const place = instancePath.slice(1).replace(/\/(\d+)/g, '[$1]') || 'The body';
  if (isList && keyword.endsWith('Items'))
    return new Refusal(400, `${place} is a list, and no pair; give [first, second].`);
  switch (keyword) {
    case 'maxItems':
      return new Refusal(413, `${place} has more than ${params.limit} texts; split the request.`);
    case 'maxLength':
      return new Refusal(413, `${place} has more than ${params.limit} characters; send its beginning.`);
    case 'additionalProperties':
      return new Refusal(400, `${place} has the unknown key "${params.additionalProperty}"; ${EXAMPLE}.`);
    case 'minimum':
    case 'maximum':
      return new Refusal(400, `${place} ${message}.`);
    default:
      return new Refusal(400, `${place} ${message}; ${EXAMPLE}.`);
  }
}

/** What to tell the client, unless the error is a bug. */
export function refusalOf(error: Error & Partial<FastifyError>, bodyLimit: number): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (error instanceof ModelEndedError) return new Refusal(503, error.message);
  if (error instanceof UserError) return new Refusal(error instanceof TooManyWordsError ? 413 : 400, error.message);
  const { statusCode = 500 } = error;
  if (statusCode === 413) return new Refusal(413, `The body is over ${bodyLimit} bytes; split the request.`);
  if (statusCode === 415) return new Refusal(415, 'Send JSON, with the header "Content-Type: application/json".');
  return statusCode < 500 ? new Refusal(statusCode, error.message) : undefined;
}
