// Runs the `sh` blocks of the README and the guides, each page in a new folder that stands for a built clone.
// The Chinese pages have the same commands: test/manual/pages.test.ts sees to that.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { CHINESE, hasChineseBert } from '../support/chinese-bert.js';
import { corporaRoot, hasCorpora, projectRoot, scratchFolder } from '../support/helpers.js';
import { commandsOf, GUIDES } from '../support/manual.js';
import { start } from '../support/processes.js';

/** Settings that are added to a command that would take too long. All other commands run as they are written. */
const SHORTENED = [
  [/ train --config quickstart\.yaml/, ['encoder.layers=1', 'training.epochs=1']],
  [/ train --config fudan\.yaml/, ['encoder.layers=1', 'training.epochs=1', 'data.maxTrainRows=100']],
  [/ train .*model\.type=cls/, ['encoder.layers=1', 'training.epochs=1']],
  [/ experiment /, ['encoder.layers=1', 'training.epochs=1', 'data.maxTrainRows=100', 'seeds=1']],
];

const hasTex = spawnSync('sh', ['-c', 'command -v xelatex && kpsewhich ctexart.cls']).status === 0;

/** The commands that do not run here, and why. */
const NOT_RUN = [
  [/^npm (ci|test)$/, '.ci/run runs it'],
  [/ doctor --install cuda$/, '.ci/run runs it'],
  [/^docker /, "there is no Docker engine, so .ci/dockerfile.mjs carries out the Dockerfile's steps"],
  ...(hasTex ? [] : [[/^xelatex /, 'XeLaTeX or ctex is not installed']]),
];

const NEEDS_CORPORA = 'docs/guides/papers.md';
const ADDRESS = 'http://127.0.0.1:8000';

const cache = mkdtempSync(join(tmpdir(), 'acbilstm-test-'));
afterAll(() => rmSync(cache, { recursive: true, force: true }));

function builtClone() {
  const folder = scratchFolder();
  for (const name of ['package.json', 'examples', 'experiments']) {
    cpSync(join(projectRoot, name), join(folder, name), { recursive: true });
  }
  for (const name of ['dist', 'node_modules']) symlinkSync(join(projectRoot, name), join(folder, name));
  return folder;
}

/** Starts a command, without npx in between so that signals reach it. quickstart.test.ts goes through npx. */
function startIn(cwd, command) {
  // With the cards hidden, a machine that has one behaves as the others do.
  const env = { ...process.env, ACBILSTM_CACHE: cache, ACBILSTM_DATA: corporaRoot, CUDA_VISIBLE_DEVICES: '' };
  const line = command.replace(/^npx acbilstm /, 'node dist/cli/main.js ');
  return start('bash', ['-c', `exec ${line}`], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
}

async function expectExit({ ended }, code, command) {
  const result = await ended;
  expect(result.code, `${command}\n${result.stdout}${result.stderr}`).toBe(code);
  return result;
}

/** Serves on a free port, and stops once `requests`, which are curl commands, have been answered. */
async function serveTo(requests, cwd, command) {
  expect(requests, `No curl follows ${command}`).not.toEqual([]);
  const server = startIn(cwd, `${command} --port 0 --json`);
  const printed = await Promise.race([once(server.child.stdout, 'data'), server.ended]);
  expect(printed, `${command}\n${printed.stderr}`).toBeInstanceOf(Array);
  const { url } = JSON.parse(printed[0]);
  for (const request of requests) {
    expect(request).toContain(ADDRESS);
    const sent = `${request.replace(ADDRESS, new URL(url).origin)} --fail-with-body --noproxy 127.0.0.1`;
    await expectExit(startIn(cwd, sent), 0, request);
  }
  server.child.kill('SIGTERM');
  await expectExit(server, 0, command);
}

for (const page of ['README.md', ...GUIDES]) {
  const canRun = hasChineseBert && (hasCorpora || page !== NEEDS_CORPORA);

  test.runIf(canRun)(`the commands of ${page} run, on ${CHINESE}`, async ({ annotate }) => {
    const cwd = builtClone();
    const commands = commandsOf(page);
    expect(commands).not.toEqual([]);

    while (commands.length > 0) {
      const written = commands.shift();
      const matches = ([pattern]) => pattern.test(written);
      const [, reason] = NOT_RUN.find(matches) ?? [];
      const [, settings = []] = SHORTENED.find(matches) ?? [];
      const command = [written, ...settings].join(' --set ');

      if (reason) await annotate(`Not run, since ${reason}: ${written}`);
      else if (command.includes('acbilstm serve ')) {
        const requests = [];
        while (commands[0]?.startsWith('curl ')) requests.push(commands.shift());
        await serveTo(requests, cwd, command);
      } else if (command.includes('device=cuda')) {
        const { stderr } = await expectExit(startIn(cwd, command), 2, command);
        expect(stderr).toMatch(/no NVIDIA driver|CUDA_VISIBLE_DEVICES/);
        const onCpu = command.replace('device=cuda', 'device=cpu');
        await expectExit(startIn(cwd, onCpu), 0, onCpu);
      } else await expectExit(startIn(cwd, command), 0, command);
    }
  });
}
