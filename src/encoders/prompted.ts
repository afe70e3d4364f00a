import type { GraphBuilder, Symbolic } from '../engine/onnx/builder.js';

/** A blank in a prompt, however the encoder's own tokenizer writes it. */
export const MASK = '[MASK]';

/** A text is three mean vectors side by side: of its own tokens, of the prompt's first blank, and of its other blanks. */
export const VIEWS = 3;

/** An encoder that reads a prompt after each text. */
export interface PromptedEncoder {
  /** As `Encoder.state`. */
  readonly state: unknown;
  /** The views of each text, [VIEWS * D]. */
  read(texts: string[], options: { cache: boolean }): Promise<Float32Array[]>;
  /** Where the last token that it reads of a text ends. */
  charactersRead(text: string): number;
  /**
   * Adds its inputs and its work to an exported graph, and gives the views, [B, VIEWS * D].
   * @internal
   */
  graph(graph: GraphBuilder): Promise<Symbolic>;
  dispose(): Promise<void>;
}
