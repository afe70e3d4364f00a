/** A stretch of a string, in UTF-16 indices. `end` is exclusive. */
export interface Span {
  start: number;
  end: number;
}
