/** A trained model of any kind. Commands and workflows see only this. */
export interface Classifier {
  readonly labels: string[];
  /**
   * One row for each text, in the order of `labels`. With `cache`, costly work on these texts is kept on disk, for
   * texts that will come again.
   */
  probabilities(texts: string[], options: { cache: boolean }): Promise<Float32Array[]>;
  dispose(): Promise<void>;
}
