// Estimates what a server's MCP tools add to each prompt.

import type { McpTool } from './connect.ts';

/** Fitted to the o200k_base tokenizer over the lists of six popular servers. docs/servers.md gives the error. */
const BYTES_PER_TOKEN = 4.6;

/** A model is sent the name, the description and the input schema. The title, annotations and icons are for the tool. */
export const approximateTokens = ({ name, description, inputSchema }: McpTool): number =>
  Math.round(Buffer.byteLength(JSON.stringify({ name, description, inputSchema })) / BYTES_PER_TOKEN);
