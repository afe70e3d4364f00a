/** Tells the seconds since. For work on the CPU, they are at most the process's own, so waiting for a core does not count. */
export function startTimer(isOnCpu = true): () => number {
  const [started, usage] = [performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(usage);
    return Math.min((performance.now() - started) / 1e3, isOnCpu ? (user + system) / 1e6 : Infinity);
  };
}
