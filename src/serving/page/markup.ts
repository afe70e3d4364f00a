import { LIMITS } from '../limits.js';
import { STYLE } from './style.js';

/** An element with `data-say` gets that phrase of browser/phrases.ts, in the reader's language. */
export function markup(needsToken: boolean): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>acbilstm</title>
<style>${STYLE}</style>
<script type="module" src="page/main.js"></script>
</head>
<body data-limits='${JSON.stringify(LIMITS)}'>
<header><h1 data-say="title"></h1><button id="language" type="button"></button></header>
<noscript>This page needs JavaScript. 本页需要 JavaScript。</noscript>
<main>
<form id="form" novalidate>
<div${needsToken ? '' : ' hidden'}>
<label for="token" data-say="token"></label><input id="token" type="password" autocomplete="off">
</div>
<label for="text"><span id="of-texts" data-say="texts"></span><span id="of-pairs" data-say="firstTexts" hidden></span></label>
<textarea id="text" rows="3"></textarea>
<div id="pairing" hidden>
<label for="second" data-say="secondTexts"></label><textarea id="second" rows="3"></textarea>
<p class="note" data-say="pairsNote"></p>
</div>
<label id="joining" class="plain" hidden><input id="joined" type="checkbox"><span data-say="joined"></span></label>
<p><button class="primary" data-say="submit"></button></p>
<details>
<summary data-say="abstaining"></summary>
<label for="threshold" class="plain" data-say="threshold"></label><input id="threshold" type="number" min="0" max="100" step="any">
</details>
</form>
<div id="status" role="status"></div>
<section id="result"></section>

<h2 data-say="fileTitle"></h2>
<div id="drop">
<p data-say="drop"></p>
<button id="choose" type="button" data-say="choose"></button><input id="file" type="file" hidden>
<p id="file-limits" class="note"></p>
</div>
<div id="file-result" role="status"></div>
<details id="reading">
<summary data-say="reading"></summary>
<form id="reread">
<label for="column" class="plain" data-say="column"></label><input id="column">
<div id="second-reading" hidden><label for="second-column" class="plain" data-say="secondColumn"></label><input id="second-column"></div>
<label for="sheet" class="plain" data-say="sheet"></label><input id="sheet">
<p><button data-say="reread"></button></p>
</form>
</details>

<h2 data-say="termsTitle"></h2>
<dl id="terms"></dl>
<p class="note"><span data-say="forPrograms"></span><a href="openapi.json">openapi.json</a></p>
</main>
</body>
</html>
`;
}
