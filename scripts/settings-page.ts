// Renders the tables of docs/reference/settings.md. test/config/settings-page.test.ts compares them with the page,
// and rewrites the page under `npm run docs:settings`.
import { configOutline, describeValues, formsOf, isSection, type Outline, typesOf } from '../src/config/outline.js';

const MARKER = '<!-- `npm run docs:settings` writes the rest of this page from the schema. -->';

const code = (text: string): string => `\`${text}\``;

/** The page with its head as it is and its tables as the schema has them. */
export function renderSettingsPage(page: string): string {
  const [head] = page.split(MARKER);
  return `${[head.trimEnd(), MARKER, ...renderSection('', configOutline())].join('\n\n')}\n`;
}

function renderSection(key: string, section: Outline): string[] {
  const prefix = key === '' ? '' : `${key}.`;
  const blocks = [key === '' ? '## Top level' : `## ${code(key)}`];
  const inner: string[] = [];
  const shared = sharedSettings(section);
  if (shared.length > 0) {
    const lacking = formsOf(section).filter((form) => !(shared[0][0] in (form.properties ?? {})));
    const exceptions = lacking.flatMap(typesOf).map((type) => code(String(type)));
    blocks.push(`Every type${exceptions.length > 0 ? ` but ${exceptions.join(', ')}` : ''} has these:`);
    blocks.push(renderTable(shared.map(([name, outline]) => renderSetting(prefix + name, outline))));
  }
  for (const [index, form] of formsOf(section).entries()) {
    const types = typesOf(form);
    if (types.length > 0) {
      blocks.push(`### ${code(`${prefix}type: ${types.join(' | ')}`)}${index === 0 ? ' (default)' : ''}`);
      blocks.push(form.properties?.type.description ?? '');
    }
    const rows: string[][] = [];
    for (const [name, outline] of Object.entries(form.properties ?? {})) {
      if (isSection(outline)) inner.push(...renderSection(prefix + name, outline));
      else if (name !== 'type' && !shared.some(([other]) => other === name))
        rows.push(renderSetting(prefix + name, outline));
    }
    if (rows.length > 0) blocks.push(renderTable(rows));
  }
  return [...blocks, ...inner];
}

/** The settings that all the types of a long list, or all but one, have alike. They are shown once. */
function sharedSettings(section: Outline): [string, Outline][] {
  const forms = formsOf(section);
  return Object.entries(forms[0].properties ?? {}).filter(([name, outline]) => {
    const holders = forms.filter((form) => name in (form.properties ?? {}));
    const isAlike = holders.every((form) => JSON.stringify(form.properties?.[name]) === JSON.stringify(outline));
    return forms.length > 5 && holders.length >= forms.length - 1 && isAlike;
  });
}

function renderSetting(key: string, outline: Outline): string[] {
  if (!outline.description) throw new Error(`${key} needs a .describe()`);
  const fallback = typeof outline.default === 'string' ? outline.default : JSON.stringify(outline.default);
  return [code(key), describeValues(outline, code), fallback ? code(fallback) : '', outline.description];
}

function renderTable(rows: string[][]): string {
  return [['Setting', 'Values', 'Default', 'Meaning'], ['---', '---', '---', '---'], ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
}
