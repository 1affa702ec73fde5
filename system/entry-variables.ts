// The variables that `apply` puts into an entry for the runner or the bridge, in a tool that withholds the user's own.
// bridge/environment/recover.ts reads them.

const COPY_PREFIX = 'DOTMCP_FORWARDED';

/** Set where the tool is a desktop app that has never read the user's profile. */
export const FROM_LOGIN = 'DOTMCP_FROM_LOGIN';

/** For a server with `folders`: the session's folder, from where the entry is started. The start fails if they are lost. */
export const SESSION_FOLDER = 'DOTMCP_FOLDER';

/** A copy has another name than its variable, so that one which the tool alters cannot replace an inherited original. */
export const copyName = (name: string): string => `${COPY_PREFIX}_${name}`;

export const isEntryVariable = (name: string): boolean =>
  name.startsWith(COPY_PREFIX) || name === FROM_LOGIN || name === SESSION_FOLDER;

/** `reference` spells a variable in the tool's syntax. */
export const copiesOf = (names: readonly string[], reference: (name: string) => string): Record<string, string> =>
  Object.fromEntries(names.map((name) => [copyName(name), reference(name)]));

/** Every tool passes these to a server, so they need no copy. */
export const BASIC_VARIABLES: ReadonlySet<string> = new Set(['HOME', 'LOGNAME', 'PATH', 'SHELL', 'TERM', 'USER']);
