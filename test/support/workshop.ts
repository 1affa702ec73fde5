import { join } from 'node:path';

/** A server of the registry that runs workshop-server.mjs. */
export const workshop = (name, fields = {}) => ({
  name,
  command: 'node',
  args: [join(import.meta.dirname, 'workshop-server.mjs')],
  ...fields,
});
