import { stat } from 'node:fs/promises';

interface Progress {
  update(bytesRead: number, lines: number): void;
  stop(): void;
}

/** Draws on a terminal only. A pipe has no known length, so there it counts lines. */
export async function openProgress(file: string): Promise<Progress | undefined> {
  if (!process.stderr.isTTY) return undefined;
  const { default: bars } = await import('cli-progress');
  const size = file === '-' ? 0 : ((await stat(file).catch(() => undefined))?.size ?? 0);
  const format = size > 0 ? '{bar} {percentage}%  {lines} lines  {eta_formatted} left' : '{lines} lines';
  // Line wrapping is left on, since an interrupted import could not turn it on again.
  const bar = new bars.SingleBar({ format, clearOnComplete: true, linewrap: true }, bars.Presets.shades_classic);
  bar.start(size, 0, { lines: 0 });
  return { update: (bytesRead, lines) => bar.update(bytesRead, { lines }), stop: () => bar.stop() };
}
