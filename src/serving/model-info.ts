// The package's declarations include these, so they name no type of Node.js or Fastify.

/** What a model's own process knows of it. */
export interface ModelFacts {
  labels: string[];
  /** The SHA-256 of its files. */
  hash: string;
  task: 'single-label' | 'multi-label';
  /** Only for a multi-label model: the probability from which each of `labels` applies. */
  thresholds?: readonly number[];
  /** Only for a hierarchy: what stands between the levels of a label. */
  levelSeparator?: string;
  /** Whether it reads pairs of texts. A model saved by transformers does not say, and takes both. */
  isPairs?: boolean;
  /** The most that its encoder reads of a text. */
  maxTokens: number;
  /** Only if the server has one: the error that it promises to a request that names none. */
  maxError?: number;
}

export interface ModelInfo extends ModelFacts {
  /** The release of acbilstm that runs it. */
  version: string;
  /** In ISO 8601. A restart of its process leaves this as it is. */
  loadedAt: string;
}

/** One line of the request log. It holds nothing that the client wrote: no text, path, query, header or error message. */
export interface RequestRecord {
  /** When it was answered, in ISO 8601. */
  time: string;
  /** The address of the connection's other end. */
  client?: string;
  method: string;
  /** `other` for a path that the server does not have. */
  route: string;
  /** 499 if the client left first. */
  status: number;
  milliseconds: number;
  /** How many it brought. */
  texts?: number;
  /** The hash of the model that took it. */
  model?: string;
}
