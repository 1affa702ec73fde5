// A small npm registry on loopback, for the real npm, and an MCP server to publish in it.
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';

function tarEntry(path, text) {
  const body = Buffer.from(text);
  const header = Buffer.alloc(512);
  const octal = (value, at, length) => header.write(value.toString(8).padStart(length - 1, '0'), at);
  header.write(`package/${path}`);
  octal(0o644, 100, 8);
  octal(body.length, 124, 12);
  header.write('        0', 148);
  header.write('ustar\u000000', 257);
  octal(
    header.reduce((sum, byte) => sum + byte),
    148,
    8,
  );
  return Buffer.concat([header, body, Buffer.alloc(-body.length & 511)]);
}

const tarball = (files) =>
  gzipSync(Buffer.concat([...Object.entries(files).map(([path, text]) => tarEntry(path, text)), Buffer.alloc(1024)]));

/** With a `token`, it answers only to that bearer. */
export async function startNpmRegistry({ token = undefined } = {}, onFinished = onTestFinished) {
  const packuments = new Map();
  const tarballs = new Map();
  const server = createServer(async (request, response) => {
    const path = decodeURIComponent(request.url).slice(1);
    registry.requests.push(path);
    await registry.beforeAnswer(path);
    if (token && request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end('{}');
    if (tarballs.has(path)) return response.end(tarballs.get(path));
    response.writeHead(packuments.has(path) ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify(packuments.get(path) ?? {}));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const host = `127.0.0.1:${server.address().port}`;

  const registry = {
    host,
    url: `http://${host}/`,
    requests: [],
    beforeAnswer: (_path) => {},
    publish({ files = {}, tag = 'latest', ...manifest }) {
      const { name, version, scripts } = manifest;
      const bytes = tarball({ 'package.json': JSON.stringify(manifest), ...files });
      const path = `${name}/-/${name.split('/').at(-1)}-${version}.tgz`;
      const dist = { tarball: registry.url + path, integrity: `sha512-${hash('sha512', bytes, 'base64')}` };
      const known = packuments.get(name);
      tarballs.set(path, bytes);
      packuments.set(name, {
        name,
        'dist-tags': { ...known?.['dist-tags'], [tag]: version },
        versions: { ...known?.versions, [version]: { ...manifest, dist, hasInstallScript: scripts && true } },
      });
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
  onFinished(registry.stop);
  return registry;
}

/**
 * `about` tells how the server was started. `remember` adds a note to a file beside the script, by a rename as
 * server-memory does, and gives all notes.
 */
const serverScript = (mcpTools, prelude) => `#!/usr/bin/env node
const fs = require('node:fs');
${prelude}
const file = __dirname + '/notes.txt';
const calls = {
  about: () => ({
    version: require('../package.json').version,
    program: require('node:path').basename(process.argv[1]),
    args: process.argv.slice(2),
    folder: __dirname,
    node: process.version,
    path: process.env.PATH,
  }),
  remember({ note }) {
    const notes = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split(',') : [];
    if (!note) return notes;
    fs.writeFileSync(file + '.new', [...notes, note].join());
    fs.renameSync(file + '.new', file);
    return [...notes, note];
  },
};
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'notes', version: '1' } }),
  'tools/list': () => ({ tools: ${JSON.stringify(mcpTools)} }),
  'tools/call': (params) => ({ content: [], structuredContent: { value: calls[params.name](params.arguments) } }),
};
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: methods[method]?.(params) ?? {} }));
});
`;

/** A package for `publish`. `mcpTools` are descriptions by name, and `prelude` is code that runs at its start. */
export function serverPackage(
  name,
  version,
  { mcpTools = { about: 'About' }, prelude = '', files = {}, ...rest } = {},
) {
  const listed = Object.entries(mcpTools).map(([name, description]) => ({
    name,
    description,
    inputSchema: { type: 'object' },
  }));
  const bin = { [name.split('/').at(-1)]: 'dist/server.js' };
  return { name, version, bin, files: { 'dist/server.js': serverScript(listed, prelude), ...files }, ...rest };
}
