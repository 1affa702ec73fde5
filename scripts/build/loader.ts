// The start of both programs: loads their chunks through V8's code cache, which Node 20 has no switch for.
// Another Node version rejects the cache and compiles the source, which is only slower.
import { openSync, readSync } from 'node:fs';
import { Script } from 'node:vm';

/** Where a chunk lies in the archive: its source, and straight after it its code cache. */
export type Extent = [offset: number, sourceBytes: number, cacheBytes: number];

declare const ENTRY_CHUNK: string;
declare const ARCHIVE: string;
declare const EXTENTS: Record<string, Extent>;
declare const LARGEST_EXTENT: number;

// Held open, so that a bridge that has run for days still finds its rotation code after an upgrade replaced the file.
const archive = openSync(`${__dirname}/${ARCHIVE}`, 'r');
const importMeta = {
  dirname: __dirname,
  get url(): string {
    return require('node:url').pathToFileURL(__filename).href;
  },
};
const loaded = new Map<string, unknown>();

// V8 keeps no hold on a cache, and fresh memory for each would cost a page fault for every 4 KB.
const bytes = Buffer.allocUnsafeSlow(LARGEST_EXTENT);

function compile(filename: string, [offset, sourceBytes, cacheBytes]: Extent): Script {
  readSync(archive, bytes, 0, sourceBytes + cacheBytes, offset);
  const cachedData = new Uint8Array(bytes.buffer, sourceBytes, cacheBytes);
  return new Script(bytes.toString('utf8', 0, sourceBytes), { filename, cachedData });
}

/** esbuild makes no cycles between chunks. */
function load(name: string): unknown {
  if (!loaded.has(name)) {
    const extent = EXTENTS[name];
    loaded.set(name, extent ? compile(name, extent).runInThisContext()(load, importMeta) : require(name));
  }
  return loaded.get(name);
}

load(ENTRY_CHUNK);
