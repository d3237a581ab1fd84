"""The board as MCP tools."""
