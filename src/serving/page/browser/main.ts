// The page's script. The browser loads this folder's compiled files as they are, so they import only types from beyond it.
import { byId, make, say, setUpLanguages } from './dom.js';
import { setUpFiles } from './files.js';
import { setUpTexts } from './texts.js';

setUpLanguages();
setUpTexts();
setUpFiles();
for (const term of ['label', 'probability', 'contribution', 'weight', 'attention'] as const) {
  byId('terms').append(make('dt', {}, say(term)), make('dd', {}, say(`${term}Means`)));
}
