export const INK = '#1f2933';
export const MUTED = '#616e7c';
export const PALE = '#cbd2d9';
export const BLUE = '#0b63b6';
export const ORANGE = '#c85200';

/** From Okabe and Ito's colours, which stay apart for colour-blind readers. The winner and the baseline come first. */
export const SERIES = [BLUE, ORANGE, '#009e73', '#cc79a7', '#e69f00', '#56b4e9'];

/** Of the content, in pixels. */
export const WIDTH = 1000;

export const STYLE = `
html { color: ${INK}; background: #fff; font: 15px/1.5 system-ui, "Segoe UI", "Helvetica Neue", Arial, "PingFang SC",
  "Microsoft YaHei", "Noto Sans CJK SC", "WenQuanYi Micro Hei", sans-serif; print-color-adjust: exact }
body { max-width: ${WIDTH}px; margin: 0 auto; padding: 40px 24px 64px; overflow-wrap: anywhere }
header p { margin: 0; color: ${MUTED} }
.kind { font-size: 12px; letter-spacing: .08em; text-transform: uppercase }
h1 { margin: 0 0 4px; font-size: 32px; line-height: 1.25 }
h2 { margin: 56px 0 0; padding-bottom: 6px; border-bottom: 2px solid; font-size: 23px }
h3 { margin: 0 0 10px; font-size: 16px }
a { color: ${BLUE} }
nav { display: flex; flex-wrap: wrap; gap: 4px 20px; margin-top: 16px }
dl { display: flex; flex-wrap: wrap; gap: 12px; margin: 24px 0 0 }
dl div { flex: 1 1 180px; padding: 12px 16px; border-radius: 6px; background: #f5f7fa }
dt, dd { margin: 0; color: ${MUTED}; font-size: 13px }
dd.short, dd.long { color: ${INK}; font-weight: 600; font-size: 24px }
dd.long { font-size: 15px; margin: 4px 0 }
figure { margin: 36px 0 0; break-inside: avoid }
.caption { margin: 8px 0 0; color: ${MUTED}; font-size: 13px }
aside { margin-top: 24px; padding: 12px 16px; border-left: 4px solid #e69f00; background: #fffaf0 }
aside p { margin: 0; white-space: pre-line }
details { margin-top: 36px; padding-top: 12px; border-top: 1px solid ${PALE} }
summary { cursor: pointer; font-size: 18px; font-weight: 600 }
pre { padding: 12px 16px; background: #f5f7fa; font-size: 13px; white-space: pre-wrap }
.panels { display: flex; flex-wrap: wrap; align-items: flex-start; gap: 8px 20px }
svg { display: block; max-width: 100%; height: auto; overflow: visible; font-family: inherit; font-size: 12px }
svg text { white-space: pre }
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 0 0 8px; padding: 0; font-size: 13px; list-style: none }
.legend svg { display: inline; margin-right: 6px }
.table { overflow: auto; border-block: 1.5px solid }
.scrolling { max-height: 640px }
table { width: 100%; border-spacing: 0; font-size: 13.5px; font-variant-numeric: tabular-nums }
th, td { padding: 4px 8px; text-align: right; vertical-align: top; white-space: nowrap }
.text { min-width: 6em; text-align: left; white-space: normal }
th { border-bottom: 1px solid }
tbody tr + tr td { border-top: 1px solid #edf0f3 }
tfoot tr:first-child td { border-top: 1px solid }
.scrolling thead, .scrolling tfoot { position: sticky; top: 0; bottom: 0; background: #fff }
.baseline { background: #fdf1e7 }
.winner { background: #e8f2fc }
@media print { body { padding: 0 } .scrolling { max-height: none } nav { display: none } }
`;
