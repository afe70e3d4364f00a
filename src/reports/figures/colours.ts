export const INK = '#1f2933';
export const MUTED = '#616e7c';
export const PALE = '#cbd2d9';
export const BLUE = '#0b63b6';
export const ORANGE = '#c85200';

/** From Okabe and Ito's colours, which stay apart for colour-blind readers. The winner and the baseline come first. */
export const SERIES = [BLUE, ORANGE, '#009e73', '#cc79a7', '#e69f00', '#56b4e9'];
