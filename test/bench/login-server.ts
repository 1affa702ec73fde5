// A real OAuth provider and a server that it protects, in a process of their own.
import { startProtectedServer } from '../support/oauth-provider.ts';

process.on('disconnect', () => process.exit());
process.send((await startProtectedServer()).url);
