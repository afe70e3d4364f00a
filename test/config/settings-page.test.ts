import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { renderSettingsPage } from '../../scripts/settings-page.js';
import { projectRoot } from '../support/helpers.js';

test('docs/reference/settings.md matches the schema (npm run docs:settings rewrites it)', async () => {
  const path = join(projectRoot, 'docs/reference/settings.md');
  await expect(renderSettingsPage(readFileSync(path, 'utf8'))).toMatchFileSnapshot(path);
});
