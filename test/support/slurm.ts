// A real Slurm cluster of two nodes, all in one temporary folder and on loopback.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { hostname, tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';

const PATH = `${process.env.PATH}:/usr/sbin`;
const NODES = ['n1', 'n2'];

export const hasSlurm = ['slurmctld', 'slurmd', 'munged'].every(
  (name) => !spawnSync(name, ['-V'], { env: { PATH } }).error,
);

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** The processes whose environment has this entry. Slurm's leave their parents, so their family tree is no guide. */
function processesWith(entry) {
  return readdirSync('/proc').flatMap((name) => {
    try {
      return readFileSync(`/proc/${name}/environ`, 'latin1').split('\0').includes(entry) ? [Number(name)] : [];
    } catch {
      return [];
    }
  });
}

export function kill(pid) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

export const parentOf = (pid) => Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/^PPid:\s*(\d+)/m)[1]);

/** Points this process, and those that it starts, at the new cluster. */
export async function startCluster() {
  const folder = mkdtempSync(join(tmpdir(), 'acbilstm-slurm-'));
  chmodSync(folder, 0o755);
  const path = (name) => join(folder, name);
  const [controllerPort, ...ports] = await freePorts(1 + NODES.length);
  const { username } = userInfo();
  // The daemons listen at the address of the host's name. Unless that is loopback, they get a name of their own.
  const isLoopback = (await lookup(hostname(), 4).catch(() => undefined))?.address === '127.0.0.1';
  const rename = isLoopback ? [] : ['unshare', '--uts', 'sh', '-c', 'hostname localhost && exec "$@"', 'sh'];
  for (const name of ['state', ...NODES]) mkdirSync(path(name));
  writeFileSync(path('munge.key'), randomBytes(128), { mode: 0o600 });
  writeFileSync(
    path('slurm.conf'),
    `ClusterName=test
SlurmctldHost=${isLoopback ? hostname().split('.')[0] : 'localhost'}(127.0.0.1)
SlurmctldPort=${controllerPort}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=${username}
SlurmdUser=${username}
AuthInfo=socket=${path('munge.socket')},cred_expire=5
StateSaveLocation=${path('state')}
SlurmdSpoolDir=${path('%n')}
SlurmctldPidFile=${path('slurmctld.pid')}
SlurmdPidFile=${path('%n.pid')}
SlurmctldLogFile=${path('slurmctld.log')}
SlurmdLogFile=${path('%n.log')}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdTimeout=5
ReturnToService=2
MaxArraySize=4
${NODES.map((name, at) => `NodeName=${name} NodeHostname=localhost NodeAddr=127.0.0.1 Port=${ports[at]} CPUs=1`).join('\n')}
PartitionName=main Nodes=${NODES} Default=YES State=UP
`,
  );
  process.env.SLURM_CONF = path('slurm.conf');
  const mark = `ACBILSTM_TEST_CLUSTER=${folder}`;
  process.env.ACBILSTM_TEST_CLUSTER = folder;

  const daemons = new Map();
  function startDaemon(name, words) {
    const [command, ...rest] = [...rename, ...words];
    daemons.set(name, spawn(command, rest, { env: { ...process.env, PATH }, stdio: 'ignore' }));
  }
  const run = (command, ...words) => execFileSync(command, words, { encoding: 'utf8', stdio: 'pipe' }).trim();
  const waitFor = (check) => vi.waitUntil(check, { timeout: 30_000, interval: 200 });
  const cluster = {
    run,
    ports: [controllerPort, ...ports],
    async startNode(name) {
      startDaemon(name, ['slurmd', '-D', '-N', name]);
      await waitFor(() => /^(idle|alloc|mix)$/.test(run('sinfo', '-h', '-n', name, '-o', '%t')));
    },
    /** As in a power cut: the node's daemon, the task's supervisor and the task end at once. */
    killNode(name, task) {
      for (const pid of [daemons.get(name).pid, parentOf(task), task]) kill(pid);
    },
    async stop() {
      const ours = () => processesWith(mark).filter((pid) => pid !== process.pid);
      for (const daemon of daemons.values()) daemon.kill('SIGKILL');
      await waitFor(() => ours().map(kill).length === 0);
      rmSync(folder, { recursive: true, force: true });
    },
  };
  try {
    const files = ['socket', 'key-file', 'pid-file', 'seed-file'].map(
      (name) => `--${name}=${path(`munge.${name.split('-')[0]}`)}`,
    );
    startDaemon('munged', ['munged', '--foreground', ...files]);
    await waitFor(() => existsSync(path('munge.socket')));
    startDaemon('slurmctld', ['slurmctld', '-D']);
    await Promise.all(NODES.map(cluster.startNode));
  } catch (cause) {
    const logs = readdirSync(folder)
      .filter((name) => name.endsWith('.log'))
      .map((name) => readFileSync(path(name), 'utf8'));
    await cluster.stop();
    throw new Error(`The cluster did not start:\n${logs.join('\n')}`, { cause });
  }
  return cluster;
}
