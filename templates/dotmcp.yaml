# The MCP servers of this repository. After an edit, run `dotmcp apply --project`, and commit what it writes.
# Keep keys out of this file: write ${VARIABLE} in the place of one, and have each person export it.

dotmcp:
  tools: []

mcp_servers: []
