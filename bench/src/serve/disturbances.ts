// What an operator, or ill luck, does to a server under load. Each gives the seconds that it took to get over each one.
import { renameSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Clients } from './load.js';
import type { RunningServer } from './server.js';

const PATIENCE_MS = 120_000;

/** Whether it came true while the server lived. */
async function comesTrue(server: RunningServer, check: () => boolean | Promise<boolean>): Promise<boolean> {
  for (const started = performance.now(); server.isAlive() && performance.now() - started < PATIENCE_MS; ) {
    if (await check()) return true;
    await setTimeout(50);
  }
  return false;
}

/** Some answers may have been on their way already, so it waits for more than a round of them. */
function answersAgain(server: RunningServer, clients: Clients): Promise<boolean> {
  const enough = clients.latencies.length + clients.connections;
  return comesTrue(server, () => clients.latencies.length > enough);
}

export function pointAt(link: string, folder: string): void {
  symlinkSync(resolve(folder), `${link}.next`);
  renameSync(`${link}.next`, link);
}

/** The server reads `link`, which points at each of `folders` in turn. */
export async function reload(server: RunningServer, count: number, link: string, folders: string[]): Promise<number[]> {
  const loadedAt = async (): Promise<string | undefined> =>
    (await server.call<{ loadedAt: string }>('/model').catch(() => undefined))?.loadedAt;
  const seconds: number[] = [];
  while (seconds.length < count) {
    const [before, started] = [await loadedAt(), performance.now()];
    pointAt(link, folders[(seconds.length + 1) % folders.length]);
    server.signal('SIGHUP');
    if (!(await comesTrue(server, async () => ((await loadedAt()) ?? before) !== before))) break;
    seconds.push((performance.now() - started) / 1000);
  }
  return seconds;
}

export async function kill(server: RunningServer, count: number, clients: Clients): Promise<number[]> {
  const seconds: number[] = [];
  await answersAgain(server, clients);
  while (seconds.length < count) {
    const [, model] = await server.processes();
    if (!model) break;
    const started = performance.now();
    process.kill(model.pid, 'SIGKILL');
    if (!(await answersAgain(server, clients))) break;
    seconds.push((performance.now() - started) / 1000);
  }
  return seconds;
}
