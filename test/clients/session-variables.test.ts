// The user's proxy, CA, display and agent reach the bridge and the runner, though no entry lists them.
import { expect, test } from 'vitest';
import { makeCertificates } from '../support/certificate.ts';
import { CLIENTS } from './clients.ts';
import { makeDesk } from './desk.ts';

const { ca, cert, key } = makeCertificates();
const company = { cert, key, proxyPort: 7003, password: 'me:pa$word' };
const DESKTOP = { DISPLAY: ':1', SSH_AUTH_SOCK: '/run/agent', DBUS_SESSION_BUS_ADDRESS: 'unix:path=/run/bus' };

test.for(CLIENTS)('$title reaches a server behind a proxy with a private CA', async (client, context) => {
  const desk = makeDesk(context);
  client.prepare?.(desk.home, desk.env);
  await desk.apply(client, [
    { name: 'bridged', url: 'https://mcp.test/mcp/bridged', token: '$(echo fresh-token)' },
    desk.command('started', { env: { SEEN: "$(env | grep -E '^(DISPLAY|SSH_AUTH_SOCK)=' | sort)" } }),
  ]);
  expect(desk.home.read(client.file)).not.toMatch(/PROXY|CERT|DOTMCP_/);

  // They are set only now, so `apply` cannot have passed them on.
  Object.assign(desk.env, DESKTOP, {
    HTTPS_PROXY: `http://${company.password}@127.0.0.1:${company.proxyPort}`,
    NO_PROXY: '127.0.0.1,localhost',
    NODE_EXTRA_CA_CERTS: desk.home.write('ca.pem', ca),
  });
  const { connected } = await desk.connect(client, ['bridged', 'started'], { company });
  expect(connected.bridged.headers).toMatchObject({ host: 'mcp.test', authorization: 'Bearer fresh-token' });
  expect(connected.started.env).toMatchObject({ ...DESKTOP, SEEN: 'DISPLAY=:1\nSSH_AUTH_SOCK=/run/agent' });
});

test('Gemini CLI gives a server a secret with "$" from its .env file unchanged', async (context) => {
  const desk = makeDesk(context);
  const client = CLIENTS.find(({ tool }) => tool === 'gemini');
  client.prepare(desk.home, desk.env);
  desk.home.write('.gemini/.env', "FILE_TOKEN='pa$word x'\n");
  await desk.apply(client, [desk.command('a', { env: { TOKEN: '${FILE_TOKEN}' } })]);
  expect((await desk.connect(client, ['a'])).connected.a.env.TOKEN).toBe('pa$word x');
});

// OpenCode 2's servers belong to its background service, which stays. VS Code's here belong to code-server.
test.for(CLIENTS.filter(({ title }) => !['OpenCode 2', 'VS Code'].includes(title)))(
  'when $title exits, nothing that the runner started is left',
  async (client, context) => {
    const desk = makeDesk(context);
    client.prepare?.(desk.home, desk.env);
    const { command, args } = desk.command('a');
    const script = 'nohup sleep 987 >/dev/null & "$0" "$@"; wait';
    await desk.apply(client, [
      { name: 'a', command: 'sh', args: ['-c', script, command, ...args], env: { A: '$(echo a)' } },
    ]);
    const { connected, output } = await desk.run(client, client.connect, {
      awaited: ['a'],
      untilExit: client.lists,
      leftovers: 'sleep 987',
    });
    expect(connected).toHaveProperty('a');
    expect(output).toContain('Processes left: 0');
  },
);
