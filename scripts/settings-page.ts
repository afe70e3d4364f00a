// Renders the tables of docs/reference/settings.md. test/config/settings-page.test.ts compares them with the page,
// and rewrites the page under `npm run docs:settings`.
import { configOutline, describeValues, formsOf, isSection, type Outline, typesOf } from '../src/config/outline.js';
import { groupBy } from '../src/support/collections.js';

const MARKER = '<!-- Written by npm run docs:settings. -->';
const COLUMNS = ['Setting', 'Values', 'Default', 'Meaning'];

/** A setting, and the forms of its section that have it with this very range, default and meaning. */
interface Setting {
  key: string;
  outline: Outline;
  forms: Outline[];
}

const code = (text: unknown): string => `\`${text}\``;
const nameForms = (forms: Outline[]): string => forms.flatMap(typesOf).map(code).join(', ');

/** The page with its head as it is and its tables as the schema has them. */
export function renderSettingsPage(page: string): string {
  const [head] = page.split(MARKER);
  const [, withNoConfig] = head.split('## With no config');
  const markOf = (key: string): string => (withNoConfig.includes(code(key)) ? '†' : '');
  return `${[head.trimEnd(), MARKER, ...renderSection('', configOutline(), markOf)].join('\n\n')}\n`;
}

/** `markOf` flags a default that `train` replaces when it has no config. */
function renderSection(key: string, section: Outline, markOf: (key: string) => string): string[] {
  const prefix = key === '' ? '' : `${key}.`;
  const forms = formsOf(section);
  const members = forms.flatMap((form) =>
    Object.entries(form.properties ?? {})
      .filter(([name]) => name !== 'type')
      .map(([name, outline]) => ({ key: prefix + name, outline, form })),
  );
  const distinct = groupBy(members, ({ key, outline }) => [key, outline]).map(
    (alike): Setting => ({ ...alike[0], forms: alike.map(({ form }) => form) }),
  );
  const settings = distinct.filter(({ outline }) => !isSection(outline));
  const cellsOf = ({ key, outline }: Setting): string[] => {
    if (!outline.description) throw new Error(`${key} needs a .describe()`);
    const fallback = typeof outline.default === 'string' ? outline.default : JSON.stringify(outline.default);
    return [code(key), renderValues(outline), (fallback ? code(fallback) : '') + markOf(key), outline.description];
  };
  return [
    key === '' ? '## Top level' : `## ${code(key)}`,
    ...(forms.length === 1
      ? [renderTable(COLUMNS, settings.map(cellsOf))]
      : renderTypes(`${prefix}type`, markOf(`${prefix}type`), forms, settings, cellsOf)),
    ...distinct
      .filter(({ outline }) => isSection(outline))
      .flatMap(({ key, outline }) => renderSection(key, outline, markOf)),
  ];
}

/** One table of each type with its own settings, and one of the settings that types share. */
function renderTypes(
  key: string,
  mark: string,
  forms: Outline[],
  settings: Setting[],
  cellsOf: (setting: Setting) => string[],
): string[] {
  // A setting that differs between types, as `model.units` does, stays with each, even where two happen to agree.
  const isUniform = ({ key }: Setting): boolean => settings.filter((other) => other.key === key).length === 1;
  const groups = groupBy(
    settings.filter((setting) => setting.forms.length > 1),
    (setting) => nameForms(setting.forms),
  ).filter((group) => group.some(isUniform));
  const shared = groups.flat();
  const ownRows = forms.flatMap((form, index) => [
    [nameForms([form]) + (index === 0 ? ` (default${mark})` : ''), '', '', '', form.properties?.type.description ?? ''],
    ...settings
      .filter((setting) => setting.forms.includes(form) && !shared.includes(setting))
      .map((setting) => ['', ...cellsOf(setting)]),
  ]);
  const sharedRows = groups.flatMap((group) =>
    group.map((setting, index) => [index === 0 ? nameHolders(setting.forms, forms) : '', ...cellsOf(setting)]),
  );
  return [
    renderTable([code(key), ...COLUMNS], ownRows),
    ...(sharedRows.length > 0 ? [renderTable(['Shared by', ...COLUMNS], sharedRows)] : []),
  ];
}

function nameHolders(holders: Outline[], forms: Outline[]): string {
  const others = forms.filter((form) => !holders.includes(form));
  if (others.length === 0) return 'All';
  return 2 * others.length < holders.length ? `All but ${nameForms(others)}` : nameForms(holders);
}

/** The words of the error messages, with numbers in the short notation that the page's head explains. */
function renderValues(outline: Outline): string {
  const [only, ...more] = formsOf(outline).filter(({ type }) => type !== 'null');
  if (more.length === 0 && only.type === 'number' && !('enum' in only || 'const' in only)) {
    const { minimum, exclusiveMinimum = '-∞', maximum, exclusiveMaximum = '∞' } = only;
    const low = minimum === undefined ? `(${exclusiveMinimum}` : `[${minimum}`;
    return `${low},${maximum === undefined ? `${exclusiveMaximum})` : `${maximum}]`}`;
  }
  return describeValues(outline, code)
    .replace(/an integer from (\d+) to (\d+)/g, '$1–$2')
    .replace(/an integer ≥ (\d+)/g, '≥$1')
    .replace(/^(.+), (.+) or a list \(each \1 or \2\)$/, '$1, $2, list thereof')
    .replace(/a list \(each (.+)\)/, 'list ($1)')
    .replace(/^`true` or `false`$/, 'boolean')
    .replace(/\ba (?=path|number)/g, '')
    .replaceAll(' or ', ', ');
}

function renderTable(header: string[], rows: string[][]): string {
  const isUsed = (_: string, column: number): boolean => rows.some((row) => row[column] !== '');
  return [header, header.map(() => '---'), ...rows]
    .map((cells) => cells.filter(isUsed))
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
}
