// Carries out the Dockerfile with no Docker engine, starts its command and asks it for a prediction. A scratch folder
// stands for each stage's root, and this machine's Node.js for the base image.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join, posix, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import dockerignore from '@balena/dockerignore';
import { DockerfileParser } from 'dockerfile-ast';
import { satisfies } from 'semver';

const project = fileURLToPath(new URL('..', import.meta.url));
const read = (name) => readFileSync(join(project, name), 'utf8');
const MODEL = join(project, 'test/fixtures/format-2/exported');

const scratch = mkdtempSync(join(tmpdir(), 'acbilstm-image-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
chmodSync(scratch, 0o755);

const context = join(scratch, 'context');
const ignored = dockerignore().add(read('.dockerignore'));
for (const name of readdirSync(project)) {
  const filter = (path) => !ignored.ignores(relative(project, path));
  cpSync(join(project, name), join(context, name), { recursive: true, filter });
}

const stages = new Map();
let image;
const inside = ({ root, workdir }, path) => join(root, posix.resolve(workdir, path));
/** A command's absolute paths, such as /app and /model, are moved under the stage's root. */
const rooted = (command) =>
  command.replace(/(?<=^|\s)\/[\w.-]+/g, (top) =>
    readdirSync(image.root).includes(top.slice(1)) ? image.root + top : top,
  );
const wordsOf = (instruction) => instruction.getArguments().map((word) => word.getValue());
const listOf = (instruction) => JSON.parse(instruction.getArgumentsContent().replace(/^CMD\s+/, ''));

const steps = {
  FROM(instruction) {
    const [, major] =
      /^node:(\d+)-\w+-slim$/.exec(instruction.getImage()) ?? assert.fail('The base is not Node.js on Debian.');
    assert(
      satisfies(`${major}.999.0`, JSON.parse(read('package.json')).engines.node),
      `Node.js ${major} is not supported.`,
    );
    image = { root: join(scratch, `stage-${stages.size}`), workdir: '/', env: {} };
    stages.set(instruction.getBuildStage(), image);
  },
  WORKDIR(instruction) {
    image.workdir = posix.resolve(image.workdir, instruction.getPath());
    mkdirSync(inside(image, '.'), { recursive: true });
  },
  COPY(instruction) {
    const [sources, target] = [wordsOf(instruction).slice(0, -1), wordsOf(instruction).at(-1)];
    const [stage, ...others] = instruction.getFlags();
    assert(others.length === 0 && (stage?.getName() ?? 'from') === 'from', 'Of its flags, only --from is known here.');
    for (const source of sources) {
      const from = join(stage ? stages.get(stage.getValue()).root : context, source);
      const isIntoFolder = target.endsWith('/') && statSync(from).isFile();
      const to = join(inside(image, target), isIntoFolder ? basename(from) : '');
      // Links spare the copying of node_modules, and an earlier stage is never run again.
      if (stage) execFileSync('cp', ['-alT', from, to]);
      else cpSync(from, to, { recursive: true });
    }
  },
  RUN(instruction) {
    // The registry and its cache are this machine's, but none of the clone's own tools may be found.
    const PATH = process.env.PATH.split(':').filter((path) => !path.includes('node_modules'));
    const env = { ...process.env, PATH: PATH.join(':'), npm_config_prefer_offline: 'true', ...image.env };
    execFileSync('sh', ['-c', rooted(instruction.getArgumentsContent())], {
      cwd: inside(image, '.'),
      env,
      stdio: 'inherit',
    });
  },
  ENV(instruction) {
    for (const property of instruction.getProperties()) image.env[property.getName()] = property.getValue();
  },
  USER(instruction) {
    [image.uid, image.gid] = wordsOf(instruction)[0].split(':').map(Number);
  },
  EXPOSE: (instruction) => Object.assign(image, { port: wordsOf(instruction)[0] }),
  HEALTHCHECK: (instruction) => Object.assign(image, { healthCheck: listOf(instruction) }),
  ENTRYPOINT: (instruction) => Object.assign(image, { entrypoint: listOf(instruction) }),
  CMD: (instruction) => Object.assign(image, { command: listOf(instruction) }),
};

for (const instruction of DockerfileParser.parse(read('Dockerfile')).getInstructions()) {
  console.log(`-- ${instruction.getTextContent()}`);
  (steps[instruction.getKeyword()] ?? (() => assert.fail('This script does not know that instruction.')))(instruction);
}
assert(image.uid > 0, 'The image must not run as root.');
assert.deepEqual([image.env.HOST, image.env.PORT], ['0.0.0.0', image.port], 'The exposed port must be reachable.');

// As `docker run -v MODEL:/model -e HOST -e PORT` would, with a free port on loopback.
cpSync(MODEL, join(image.root, 'model'), { recursive: true });
const TMPDIR = join(image.root, 'tmp');
mkdirSync(TMPDIR);
chmodSync(TMPDIR, 0o1777);
const probe = createServer().listen(0, '127.0.0.1');
await once(probe, 'listening');
const { port } = probe.address();
await once(probe.close(), 'close');

/** As root, it takes the image's user, who can write nothing but /tmp. */
function inContainer([program, ...words], variables) {
  const { PATH } = process.env;
  const env = {
    PATH,
    HOME: join(image.root, 'home'),
    TMPDIR,
    ...image.env,
    HOST: '127.0.0.1',
    PORT: port,
    ...variables,
  };
  const user = process.getuid() === 0 && { uid: image.uid, gid: image.gid };
  return [program, words.map(rooted), { cwd: inside(image, '.'), env, timeout: 60_000, encoding: 'utf8', ...user }];
}
const command = [...image.entrypoint, ...image.command];
const isHealthy = () => spawnSync(...inContainer(image.healthCheck)).status === 0;

for (const variables of [{}, { ACBILSTM_TOKEN: '' }]) {
  const { status, stderr } = spawnSync(...inContainer(command, variables));
  assert(status > 0 && stderr.includes('ACBILSTM_TOKEN'), `It must refuse to start with no token.\n${stderr}`);
}
assert(!isHealthy(), 'The health check must fail with no server.');

const server = spawn(...inContainer(command, { ACBILSTM_TOKEN: 'secret' }));
process.on('exit', () => server.kill('SIGKILL'));
const ended = once(server, 'close');
const [output, messages] = [server.stdout, server.stderr].map((stream) =>
  createInterface(stream)[Symbol.asyncIterator](),
);
async function expectLine(lines, pattern) {
  const { value = `nothing, and on stderr: ${(await messages.next()).value}` } = await lines.next();
  console.log(value);
  assert.match(value, pattern);
}
await expectLine(messages, /^Loading the model/);
await expectLine(output, /^Listening/);
assert(isHealthy(), 'The health check must pass.');

const texts = ['足球冠军', '股票基金'];
const ask = (headers) =>
  fetch(`http://127.0.0.1:${port}/predict`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify({ texts }),
  });
assert.equal((await ask({})).status, 401);
const { predictions } = await (await ask({ authorization: 'Bearer secret' })).json();
const expected = execFileSync(process.execPath, [
  join(project, 'dist/cli/main.js'),
  'predict',
  '--json',
  '--checkpoint',
  MODEL,
  ...texts,
]);
assert.equal(predictions.map((one) => `${JSON.stringify(one)}\n`).join(''), String(expected));
assert((await fetch(`http://127.0.0.1:${port}/page/main.js`)).ok, "The page's script must be in the image.");

// No warning may come between, such as that of a missing native runtime.
server.kill('SIGHUP');
await expectLine(messages, /^Reloading/);
await expectLine(messages, /^Reloaded/);
server.kill('SIGTERM');
assert.deepEqual(await ended, [0, null]);
assert.deepEqual(readdirSync(TMPDIR), []);
console.log("The Dockerfile's steps give a server that predicts as this clone does.");
