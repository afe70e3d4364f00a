import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import type { FastifyInstance } from 'fastify';
import { markup } from './markup.js';
import { STYLE } from './style.js';

/** The compiled files of browser/. Through the package's root, so that they are found from the sources too. */
const SCRIPTS = new URL('../../../dist/serving/page/browser/', import.meta.url);

/** The browser may run this server's scripts and call this server, and nothing else. */
const POLICY =
  `default-src 'none'; script-src 'self'; style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'; ` +
  "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/** The page is open to all, so it tells nothing of the model. Its links are relative, so it works under a proxy's prefix. */
export async function addPage(app: FastifyInstance, { needsToken }: { needsToken: boolean }): Promise<void> {
  const add = (path: string, type: string, content: string): unknown =>
    app.get(path, { schema: { hide: true } }, (_, reply) =>
      reply
        .type(`${type}; charset=utf-8`)
        .headers({ 'content-security-policy': POLICY, 'cache-control': 'no-cache' })
        .send(content),
    );
  add('/', 'text/html', markup(needsToken));
  for (const name of await readdir(SCRIPTS)) {
    if (name.endsWith('.js')) add(`/page/${name}`, 'text/javascript', await readFile(new URL(name, SCRIPTS), 'utf8'));
  }
}
