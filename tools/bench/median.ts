export function median(runs: number, work: (run: number) => number): number {
  return Array.from({ length: runs }, (_, run) => work(run)).sort((a, b) => a - b)[runs >> 1] ?? Number.NaN;
}
