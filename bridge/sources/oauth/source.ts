// The source for tokens that dotmcp's own OAuth client obtains; docs/login.md explains it. A bridge with a valid token
// loads only this file and store.ts.

import type { Machine } from '../../../system/machine.ts';
import type { Token, TokenSource, TokenTargetWithUrl } from '../../tokens/source.ts';
import { changeDetector, watchedFile } from '../../tokens/watched-file.ts';
import { renamedLoginsPath } from './renamed.ts';
import { locateLogin, loginId, loginPath, readLogin } from './store.ts';

function tokenReader(target: TokenTargetWithUrl, { paths }: Machine): () => Token | undefined {
  const file = loginPath(target, paths);
  return watchedFile(file, () => {
    const tokens = readLogin(target, paths)?.tokens;
    return tokens && { value: tokens.access, issuedAt: tokens.issuedAt, expiresAt: tokens.expiresAt, file };
  });
}

/** A rename may move the login while the source is open, so its place is looked up again whenever that matters. */
export function openOAuthSource(target: TokenTargetWithUrl, machine: Machine): TokenSource {
  const located = (): TokenTargetWithUrl => locateLogin(target, machine.paths);
  const renamesChanged = changeDetector(renamedLoginsPath(machine.paths));
  let readToken = tokenReader(target, machine);
  // A server that needs no login never has a token, and each of its requests must not start a search.
  let hasSearched = false;
  return {
    get id() {
      return loginId(located());
    },
    waitsForChallenge: true,
    canWidenScope: true,
    read() {
      let token = readToken();
      if (!token && (renamesChanged() || !hasSearched)) {
        readToken = tokenReader(located(), machine);
        token = readToken();
      }
      hasSearched = !token;
      return token;
    },
    async renewer() {
      const stored = located();
      return (await import('./renewer.ts')).oauthRenewer(stored, machine);
    },
  };
}
