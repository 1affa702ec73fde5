import type { TargetWithUrl } from '../../tokens/source.ts';
import { safeMessage } from '../../tokens/url-keys.ts';
import { isStillConfigured } from './client.ts';
import { connect } from './connection.ts';
import { revoke, storedParty } from './grants.ts';
import { forgetLogin } from './save.ts';
import { readLogin } from './store.ts';

export async function logout(target: TargetWithUrl): Promise<string> {
  const { name } = target;
  const login = readLogin(target);
  if (!login) return `Not logged in to ${name}.`;
  const connection = connect(target);
  const byHand = "To end the grant too, remove the app in the provider's account settings.";
  try {
    if (!login.provider.revocation_endpoint)
      return `Logged out of ${name}. Its provider cannot revoke tokens. ${byHand}`;
    // Without the registry's secret, which is now another client's.
    const own = isStillConfigured(connection, login.client) ? connection : { ...connection, settings: {} };
    await revoke(await storedParty(own, login), login.tokens);
    return `Logged out of ${name}, and its tokens are revoked.`;
  } catch (error) {
    return `Logged out of ${name}, but its tokens are not revoked. ${safeMessage(error, target)} ${byHand}`;
  } finally {
    forgetLogin(target);
  }
}
