// The entry point of `,mcp-token <server> --run`, as it stands in a tool's config. A session starts it once for each
// server, so it is a bundle of its own: a sixth the size of `,mcp-token`'s, which holds the HTTP and OAuth libraries.

import { runServer } from './commands/run.ts';
import { runProgram } from './run-program.ts';

runProgram(',mcp-token', ([name = ''], machine) => runServer(name, {}, machine));
