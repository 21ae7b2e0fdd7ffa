import { TributaryError } from '../errors.ts';
import { mapPlan, type Plan, planNodes } from './stored-tree.ts';

// https://c2sp.org/tlog-tiles, as core §2.5.2 and §2.5.3 adopt it.

const TILE_HEIGHT = 8;
const TILE_WIDTH = 2 ** TILE_HEIGHT;

export interface Tile {
  readonly level: number | 'entries';
  readonly index: number;
  /** 256, or fewer for a partial tile. */
  readonly width: number;
}

const TILE_PATH = /^(entries|0|[1-9]\d?)\/((?!x000)(?:x\d{3}\/){0,4}\d{3})(?:\.p\/([1-9]\d{0,2}))?$/;

/** Reads what follows `tile/`, such as `0/x001/234.p/5`. A tile has one spelling; any other gives undefined. */
export function parseTilePath(path: string): Tile | undefined {
  const [, level, index, partialWidth] = TILE_PATH.exec(path) ?? [];
  if (!level || !index || Number(level) > 63 || Number(partialWidth) >= TILE_WIDTH) return undefined;
  return {
    level: level === 'entries' ? level : Number(level),
    index: Number(index.replace(/\D/g, '')),
    width: Number(partialWidth ?? TILE_WIDTH),
  };
}

const treeLevelOf = ({ level }: Tile): number => (level === 'entries' ? 0 : level * TILE_HEIGHT);

/** The leaves that a tile covers; `end` is one past the last. The tile exists once the log's size reaches `end`. */
export function tileLeaves(tile: Tile): { start: number; end: number } {
  const leavesPerNode = 2 ** treeLevelOf(tile);
  const start = tile.index * TILE_WIDTH * leavesPerNode;
  return { start, end: start + tile.width * leavesPerNode };
}

/** The body of a hash tile, in a log that now has `size` entries. */
export function planHashTile(tile: Tile, size: number): Plan<Buffer> {
  if (tileLeaves(tile).end > size) throw new TributaryError('outside_tree', 'The log has not reached this tile yet.');
  const level = treeLevelOf(tile);
  const nodes = Array.from({ length: tile.width }, (_, offset) => ({ level, index: tile.index * TILE_WIDTH + offset }));
  return mapPlan(planNodes(nodes, size), (hashes) => Buffer.concat(hashes));
}

/** The body of an entries tile: each entry behind its length. */
export const encodeEntryBundle = (entries: readonly Buffer[]): Buffer =>
  Buffer.concat(
    entries.flatMap((entry) => {
      const length = Buffer.alloc(2);
      length.writeUInt16BE(entry.length);
      return [length, entry];
    }),
  );
