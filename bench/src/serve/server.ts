// A running `serve` of any build, as its clients and its operator see it.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text as readAll } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { UserError } from '../../../dist/index.js';
import { start } from '../processes.js';

const TOKEN = 'benchmark';

export interface RunningServer {
  isAlive(): boolean;
  call<Answer>(path: string, body?: object): Promise<Answer>;
  signal(name: NodeJS.Signals): void;
  /** The server's process first, and then its children. */
  processes(): Promise<{ pid: number; megabytes: number }[]>;
  /** Resolves to its exit code, or to the signal that ended it. */
  stop(): Promise<number | string>;
}

export async function startServer(build: string, flags: string[]): Promise<RunningServer> {
  const args = [join(build, 'cli/main.js'), 'serve', '--port', '0', '--json', ...flags];
  const server = start({ program: process.execPath, args, env: { ACBILSTM_TOKEN: TOKEN } });
  server.stderr.pipe(process.stderr);
  const ended = once(server, 'close');
  const lines = createInterface(server.stdout);
  const [line] = await Promise.race([once(lines, 'line'), ended.then(() => [])]);
  if (!line) throw new UserError('The server did not start.');
  lines.close();
  server.stdout.resume(); // The request log is written, as it would be in use.
  const { url } = JSON.parse(line);
  const agent = new Agent({ keepAlive: true });
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${TOKEN}` };

  return {
    isAlive: () => server.exitCode === null && server.signalCode === null,
    async call(path, body) {
      const sent = request(url + path, { method: body ? 'POST' : 'GET', agent, headers }).end(JSON.stringify(body));
      const [response] = (await once(sent, 'response')) as [IncomingMessage];
      const answer = await readAll(response);
      if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${answer}`);
      return JSON.parse(answer);
    },
    signal: (name) => void server.kill(name),
    async processes() {
      const { stdout } = await promisify(execFile)('ps', ['-A', '-o', 'pid=,ppid=,rss=']);
      const rows = stdout.split('\n').map((row) => row.trim().split(/\s+/).map(Number));
      const own = [0, 1].flatMap((column) => rows.filter((row) => row[column] === server.pid));
      return own.map(([pid, , kibibytes]) => ({ pid, megabytes: (kibibytes * 1024) / 1e6 }));
    },
    async stop() {
      server.kill('SIGTERM');
      const [code, signal] = await ended;
      agent.destroy();
      return code ?? signal;
    },
  };
}
