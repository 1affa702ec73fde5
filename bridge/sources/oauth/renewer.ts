// The OAuth source's half that talks to the server and its provider. Each step loads only its own code.
import type { Renewer, TargetWithUrl } from '../../tokens/source.ts';
import { connect } from './connection.ts';
import { probe } from './probe.ts';

const VERIFY_LIMIT_MS = 5000;

export function oauthRenewer(target: TargetWithUrl): Renewer {
  const common: Pick<Renewer, 'logout' | 'verify'> = {
    logout: async () => (await import('./logout.ts')).logout(target),
    async verify({ value }) {
      const connection = connect(target, AbortSignal.timeout(VERIFY_LIMIT_MS));
      const { status = 0 } = await probe(connection, value).catch(() => ({ status: undefined }));
      if (status === 401) return 'refused';
      return status >= 200 && status < 300 ? 'live' : 'unknown';
    },
  };
  if (target.source?.oauth?.grant === 'client_credentials') {
    return {
      ...common,
      refresh: async (need) => (await import('./login.ts')).logInAsClient(target, need).then(() => 'renewed'),
    };
  }
  return {
    ...common,
    refresh: async (need) => (await import('./refresh.ts')).refresh(target, need),
    login: async (need, audience) => (await import('./login.ts')).logInAsPerson(target, need, audience),
  };
}
