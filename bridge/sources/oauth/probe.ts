import type { Connection } from './connection.ts';

/**
 * Asks for the tool list, which opens no session and runs nothing, and which servers guard even when they let
 * `initialize` through. An HTTP+SSE server guards only its stream.
 */
export async function probe(connection: Connection, token?: string): Promise<{ status: number; header?: string }> {
  const headers = { accept: 'application/json, text/event-stream', ...(token && { authorization: `Bearer ${token}` }) };
  const url = connection.check(connection.url, 'the server');
  let reply = await connection.head(url, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json' },
    body: '{"jsonrpc":"2.0","id":0,"method":"tools/list"}',
  });
  if (reply.status === 404 || reply.status === 405) reply = await connection.head(url, { headers });
  return { status: reply.status, header: reply.header('www-authenticate') };
}
