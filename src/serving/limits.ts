export const LIMITS = {
  bodyBytes: 1_000_000,
  predictedTexts: 1000,
  explainedTexts: 10,
  textCharacters: 10_000,
  fileBytes: 20_000_000,
  fileRows: 100_000,
  /** In all of a file's cells. */
  fileCharacters: 50_000_000,
  filesAtOnce: 2,
};
