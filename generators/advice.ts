// Notes shown after `apply` and by `doctor`, about a server's definition or a tool's quirks.

import { type ServerValue, typedSecretsOf, valuesOf } from '../registry/secrets.ts';
import type { Server } from '../registry/server.ts';
import { groupBy } from '../system/data.ts';
import { isUnencrypted } from '../system/http.ts';
import { literalText } from '../system/references.ts';
import { adviceOnFolders } from './folders.ts';
import type { Target } from './target.ts';
import { droid, nameInDroid } from './tools/droid.ts';

/** Tools join a server's name to each of its MCP tools' names, and some limit the result to 64 characters. */
const LONG_NAME = 32;

/** Servers that a tool was not given, but loads all the same from another tool's config. */
function loadedFromOtherTools({ tool, routes, folderRoutes = [] }: Target, targets: readonly Target[]): string[] {
  const own = new Set([...routes, ...folderRoutes].map(({ server }) => server.name));
  return targets
    .filter((other) => tool.alsoReads?.includes(other.tool.name))
    .flatMap((other) =>
      other.routes
        .filter(({ server, spec }) => !own.has(server.name) && !spec.disabled)
        .map(
          ({ server }) =>
            `${server.name} is not for ${tool.title}, which may still pick it up from ${other.tool.title}'s config.`,
        ),
    );
}

/** The bridge stops at its start for these, and a tool hides its message. */
const refusedByBridge = ({ tool, routes }: Target): string[] =>
  routes
    .filter(({ server, needs }) => needs.source && isUnencrypted(server.url ?? ''))
    .filter(({ server }) =>
      valuesOf(server).some(({ path, parts }) => path[0] === 'headers' && literalText(parts) === undefined),
    )
    .map(
      ({ server }) =>
        `${server.name} will not start in ${tool.title}. It needs the bridge there, which sends a header with a reference only over https. Use an https URL, or a tunnel to localhost.`,
    );

function confusedByDroid({ tool, routes }: Target): string[] {
  const names = tool === droid ? routes.map(({ server }) => server.name) : [];
  return [...groupBy(names, nameInDroid)]
    .filter(([, alike]) => alike.length > 1)
    .map(
      ([name, alike]) =>
        `Droid reads ${alike.join(' and ')} as one name, ${name}, and loads only one of them. Rename the others.`,
    );
}

function howToMoveOut(server: Server, { path: [field, key] }: ServerValue): string {
  const label = typeof key === 'number' ? `arg${key + 1}` : (key ?? field);
  const name = `${server.name}.${label.replace(/[^\w-]/g, '_')}`;
  const place = typeof key === 'string' ? `${field}.${key}` : field;
  // The bridge refuses to send a header with a reference over plain http, so the usual advice would break the server.
  const needsHttps = field === 'headers' && isUnencrypted(server.url ?? '');
  const start = needsHttps ? 'A stored secret is sent only over https, so change the URL first. Then run' : 'Run';
  return `${server.location}: ${server.name} has a secret as plain text in ${place}. It reaches no tool's config, but anyone with the registry can read it. ${start} \`dotmcp secret set ${name}\`, and write \${secret:${name}} in its place.`;
}

export function adviceOn(targets: readonly Target[]): string[] {
  const servers = new Map(targets.flatMap(({ routes }) => routes.map(({ server }) => [server.name, server])));
  return [
    ...targets.filter(({ error }) => !error).flatMap((target) => loadedFromOtherTools(target, targets)),
    ...targets.flatMap(refusedByBridge),
    ...targets.flatMap(confusedByDroid),
    ...adviceOnFolders(targets),
    ...[...servers.values()].flatMap((server) => typedSecretsOf(server).map((value) => howToMoveOut(server, value))),
    ...[...servers.keys()]
      .filter((name) => name.length > LONG_NAME)
      .map((name) => `${name} is a long name. Some tools join it to each MCP tool's name, and stop at 64 characters.`),
  ];
}
