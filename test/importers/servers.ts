// Valid servers of every kind, for property tests.
import fc from 'fast-check';
import { TOOL_NAMES } from '../../generators/index.ts';

const some = (model) => fc.record(model, { requiredKeys: [], noNullPrototype: true });
const someOf = (tools) => fc.uniqueArray(fc.constantFrom(...tools), { minLength: 1, maxLength: 4 });
const named = (keys, value) =>
  fc.dictionary(fc.constantFrom(...keys), value, { minKeys: 1, maxKeys: 3, noNullPrototype: true });
const rarely = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant({}) }, { weight: 1, arbitrary });

/** Text that one tool or another would rewrite. */
const TEXTS = [
  'a',
  '-y',
  'two words',
  '08080',
  'é"\'\\',
  '$HOME',
  '$${A}',
  '$$(a)',
  '!a b',
  '~/a',
  '{env:A}',
  'A_B',
  '#: ',
];
const text = fc.constantFrom(...TEXTS, '', 'a\nb', '$${workspaceFolder}', '{file:/a}', '$$', '$env:A');
const withVariables = fc.oneof(text, fc.constantFrom('${A}', '${B:-b}', '${B:-}', 'a${A}/${B}', 'Bearer ${A}'));
const value = fc.oneof(withVariables, fc.constant('$(pass show "a b")'));
const names = fc.uniqueArray(fc.constantFrom('read', 'write', 'get_*'), { minLength: 1 });

const command = fc.oneof(
  fc.record({
    command: fc.constantFrom('npx', '/opt/a b/run', '~/bin/run', '${A}/run'),
    args: fc.array(value, { minLength: 1, maxLength: 3 }),
  }),
  fc.constant({ command: 'run' }),
  fc.constant({ command: 'bash', args: ['-lc', 'exec run "$C" ${D:-d} $(date)'] }),
);
const surroundings = some({
  env: named(['A', 'B', 'NODE_OPTIONS'], value),
  cwd: fc.constantFrom('/srv', '~/a', '${A}'),
});

const client = fc.constantFrom(
  { clientId: '1601.8890' },
  { clientId: 'id', callbackPort: 3118 },
  { clientId: 'id', scopes: ['read', 'write'] },
  { clientId: 'id', redirectUri: 'http://localhost:9/oauth/callback' },
  { clientId: 'id', clientSecret: '${A}' },
  { clientId: 'id', clientSecret: '$(pass show a)', grant: 'client_credentials' },
  { scopes: ['read'] },
  { clientName: 'Name', authServerMetadataUrl: 'https://login.example/meta' },
);
const block = fc.oneof(client, fc.constant({}), fc.constant({ tokenBridge: 'SELF', retryConnectTimeouts: true }));
const accessFor = (tools) =>
  fc.oneof(
    fc.constant({}),
    fc.record({ oauth: client }),
    fc.record({ oauth_by_tool: fc.dictionary(fc.constantFrom(...tools), block, { minKeys: 1, maxKeys: 5 }) }),
    fc.record(
      { bridge: fc.constant(true), oauth: client, url: fc.constantFrom('https://a.example/', '$(pass show url)') },
      { requiredKeys: ['bridge'] },
    ),
    fc.constantFrom({ token: '$(gh auth token)' }, { oauth: { tokenBridge: 'SELF-source' } }),
    fc.constant({
      oauth_by_tool: { cursor: { clientId: 'id', tokenBridge: 'SELF' }, codex: { tokenBridge: 'SELF' }, zed: {} },
    }),
  );
const address = fc.record(
  {
    url: fc.constantFrom('https://a.example/mcp', 'https://a.example/sse', 'https://${A}/mcp'),
    type: fc.constant('sse'),
    headers: named(
      ['X-A', 'X-B'],
      value.filter((each) => !each.includes('\n')),
    ),
  },
  { requiredKeys: ['url'] },
);

const extrasFor = (tools) =>
  [
    fc.record({ description: fc.constantFrom('One line.', 'é: #') }),
    fc.record({ timeout: fc.constantFrom(5, 45, 90.5, 900) }),
    fc.record({ startup_timeout: fc.constantFrom(120, 700) }),
    fc.record({
      filter: fc.oneof(
        fc.record({ allow: names }),
        fc.record({ deny: names }),
        fc.record({ allow: names, deny: names }),
      ),
    }),
    fc.oneof(fc.record({ only_tools: someOf(tools) }), fc.record({ exclude_tools: someOf(tools) })),
    fc.constant({ enabled: false }),
    fc.constant({ codex_default_tools_approval_mode: 'prompt', codex_tool_approval_modes: { read: 'approve' } }),
    fc.constant({
      overrides: { gemini: { trust: true }, codex: { required: true }, cursor: { extra: { list: [1, 'a'] } } },
    }),
  ].map(rarely);

export const anyServer = (name, tools = TOOL_NAMES) =>
  fc
    .tuple(fc.oneof(fc.tuple(command, surroundings), fc.tuple(address, accessFor(tools))), ...extrasFor(tools))
    .map((parts) => JSON.parse(JSON.stringify(Object.assign({ name }, ...parts.flat())).replaceAll('SELF', name)));
