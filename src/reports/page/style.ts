import { BLUE, INK, MUTED, PALE } from '../figures/colours.js';

/** On a phone, a table with many columns becomes a card for each row, so that every figure stays beside its name. */
const PHONE = `
body { padding: 20px 12px 40px }
h1 { font-size: 26px }
.wide { display: none }
.narrow { display: block }
.headlines div { flex-basis: 140px }
.cards thead { display: none }
.cards, .cards tbody { display: block }
.cards tr { display: flex; flex-wrap: wrap; gap: 4px 18px; padding: 8px; font-size: 13.5px }
.cards tr + tr { border-top: 1px solid ${PALE} }
.cards tbody tr td, .cards tbody tr td.text { min-width: 0; padding: 0; border: 0; text-align: left }
.cards td:first-child { flex-basis: 100%; font-weight: 600 }
.cards td:empty { display: none }
.cards td + td::before { content: attr(data-name); display: block; color: ${MUTED}; font-size: 11.5px }
#terms dl { display: block }
#terms dd { margin-bottom: 8px }
`;

const PRINT = `
html { font-size: 13px }
body { padding: 0 }
nav, .files, #files { display: none }
::details-content { display: block; content-visibility: visible }
figure:has(table) { break-inside: auto }
tfoot { display: table-row-group }
h2 { margin-top: 32px }
table { font-size: 10.5px }
table.crowded { font-size: 9px }
th, td { padding: 3px 4px }
.crowded th, .crowded td { padding: 3px 2px }
`;

export const STYLE = `
@page { margin: 14mm }
html { color: ${INK}; background: #fff; font: 15px/1.5 system-ui, "Segoe UI", "Helvetica Neue", Arial, "PingFang SC",
  "Microsoft YaHei", "Noto Sans CJK SC", "WenQuanYi Micro Hei", sans-serif; print-color-adjust: exact }
body { max-width: 940px; margin: 0 auto; padding: 36px 24px 64px; overflow-wrap: anywhere }
header p { margin: 0; color: ${MUTED} }
.kind { font-size: 12px; letter-spacing: .08em; text-transform: uppercase }
h1 { clear: both; margin: 0 0 4px; font-size: 32px; line-height: 1.25 }
h2 { margin: 56px 0 0; padding-bottom: 6px; border-bottom: 2px solid; font-size: 23px }
h3 { margin: 0 0 10px; font-size: 16px }
h2, h3, summary { break-after: avoid }
a { color: ${BLUE} }
nav { float: right; font-size: 13px }
nav a, .files a { margin-left: 10px }
.files { font-size: 13px; font-weight: 400; white-space: nowrap }
#finding { margin-top: 20px; padding: 2px 18px; border-left: 4px solid ${BLUE}; background: #f3f8fd }
#finding p { margin: 12px 0 }
#finding strong { display: block; font-size: 1.13em }
#files ul { columns: 260px; font-size: 13.5px }
#terms dl { display: grid; grid-template-columns: 12em 1fr; gap: 6px 16px; font-size: .9em }
#terms dt { font-weight: 600 }
dd { margin: 0 }
.headlines { display: flex; flex-wrap: wrap; gap: 12px; margin: 20px 0 0; color: ${MUTED}; font-size: 13px }
.headlines div { flex: 1 1 150px; padding: 12px 16px; border-radius: 6px; background: #f5f7fa }
dd.short, dd.long { color: ${INK}; font-weight: 600; font-size: 22px }
dd.long { font-size: 15px; margin: 4px 0 }
figure { margin: 32px 0 0 }
figure, tr, .headlines { break-inside: avoid }
.caption { margin: 8px 0 0; color: ${MUTED}; font-size: .87em }
aside { margin-top: 24px; padding: 12px 16px; border-left: 4px solid #e69f00; background: #fffaf0 }
aside p { margin: 0; white-space: pre-line }
details { margin-top: 36px; padding-top: 12px; border-top: 1px solid ${PALE} }
summary { cursor: pointer; font-size: 18px; font-weight: 600 }
pre { padding: 12px 16px; background: #f5f7fa; font-size: 13px; white-space: pre-wrap }
svg { display: block; max-width: 100%; height: auto }
.narrow { display: none }
table { width: 100%; border-spacing: 0; border-block: 1.5px solid; font-size: 13px; font-variant-numeric: tabular-nums }
table.crowded { font-size: 12px }
th, td { padding: 4px 6px; text-align: right; vertical-align: top; overflow-wrap: normal }
.text { min-width: 5em; text-align: left; overflow-wrap: anywhere }
.mistakes .text + .text { min-width: 8.5em }
th { border-bottom: 1px solid; vertical-align: bottom }
tbody tr + tr td { border-top: 1px solid #edf0f3 }
tfoot tr:first-child td { border-top: 1px solid }
.baseline { background: #fdf1e7 }
.winner { background: #e8f2fc }
@media screen and (min-width: 900px) { .wide svg { zoom: 1.2 } }
@media screen and (min-width: 990px) { table:not(.crowded) td:not(.text) { white-space: nowrap } }
@media screen and (max-width: 900px) { table.crowded { font-size: 10px } .crowded th, .crowded td { padding: 4px 2px } }
@media screen and (max-width: 700px) { ${PHONE} }
@media print { ${PRINT} svg { max-height: 235mm; width: auto } }
`;
