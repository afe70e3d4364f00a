export const STYLE = `
html { color: #1f2933; background: #fff; font: 16px/1.5 "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", "WenQuanYi Micro Hei", sans-serif }
body { max-width: 760px; margin: 0 auto; padding: 20px 16px 48px; overflow-wrap: anywhere }
[hidden] { display: none !important }
header { display: flex; align-items: center; justify-content: space-between; gap: 12px }
h1 { margin: 0; font-size: 24px }
h2 { margin: 36px 0 8px; font-size: 19px }
h3 { margin: 20px 0 4px; font-size: 16px }
p { margin: 8px 0 }
a, summary { color: #0b63b6 }
summary { padding: 8px 0; cursor: pointer }
label { display: block; margin: 12px 0 2px; font-weight: 600 }
label.plain { font-weight: 400 }
textarea, input { box-sizing: border-box; width: 100%; padding: 8px; border: 1px solid #7b8794; border-radius: 6px; font: inherit }
textarea { display: block; min-height: 5.5em; max-height: 40vh; field-sizing: content; resize: vertical }
input[type=checkbox] { width: auto; margin: 0 8px 0 0 }
input[type=number] { width: 8em }
button, .button { display: inline-block; box-sizing: border-box; min-height: 44px; padding: 9px 16px; border: 1px solid #0b63b6; border-radius: 6px; color: #0b63b6; background: #fff; font: inherit; text-decoration: none; cursor: pointer }
.primary { color: #fff; background: #0b63b6 }
.note { color: #52606d; font-size: 14px }
.failed { color: #b42318 }
.warning { padding: 8px 12px; border-left: 4px solid #b76e00; background: #fff6e5 }
.sentence { padding: 12px 16px; border-left: 4px solid #1b7742; background: #ecf8f0; font-size: 20px }
.sentence.none { border-color: #b76e00; background: #fff6e5 }
.labels { display: flex; flex-wrap: wrap; gap: 8px }
.labels button { border-color: #cbd2d9; color: inherit }
.labels .answer { border-color: #1b7742; color: #fff; background: #1b7742 }
.labels [aria-pressed=true] { text-decoration: underline; text-underline-offset: 6px }
.shaded { max-height: 60vh; overflow-y: auto; font-size: 21px; line-height: 1.9; white-space: pre-wrap }
.shaded span { margin: 0 1px; padding: 2px 0; border-radius: 4px; unicode-bidi: isolate }
.shaded .cut { color: #7b8794; text-decoration: line-through }
.shaded .against { text-decoration: underline dotted; text-underline-offset: 5px }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 4px 6px; border-bottom: 1px solid #e4e7eb; text-align: right; overflow-wrap: normal }
tr > :first-child { text-align: left; overflow-wrap: anywhere }
.lines { margin: 0; padding: 0; list-style: none }
.lines > li { border-bottom: 1px solid #e4e7eb }
.lines > li > details > summary { display: grid; grid-template-columns: 2.4em 1fr minmax(0, auto) 1em; gap: 8px; color: inherit }
.lines > li > details > summary::after { content: "›"; color: #0b63b6 }
.lines > li > details[open] > summary::after { content: "⌄" }
.lines > li > details[open] { padding-bottom: 16px }
.lines .text { display: -webkit-box; overflow: hidden; -webkit-box-orient: vertical; -webkit-line-clamp: 2 }
.lines .verdict { max-width: 36vw; text-align: right }
#drop { padding: 16px; border: 2px dashed #9aa5b1; border-radius: 8px; text-align: center }
body.dragging #drop { border-color: #0b63b6; background: #e8f2fc }
progress { width: 100% }
dt { margin-top: 8px; font-weight: 600 }
dd { margin: 0 }
`;
