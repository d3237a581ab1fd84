"""What a new agent is given: its scopes, and the configuration that connects its program to the board."""

import json
import shlex
from typing import Any

from ..domain.values import Scope

SCOPES = [Scope.READ, Scope.WRITE, Scope.CLAIM]

WHERE = {
    "claude": "Claude Code, in a shell",
    "codex": "Codex, in ~/.codex/config.toml",
    "cursor": "Cursor, in ~/.cursor/mcp.json",
    "gemini": "Gemini CLI, in ~/.gemini/settings.json",
}


def reachable(url: str) -> str:
    """A server that listens on every address is not reached under that name."""
    return url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")


def _servers(**server: Any) -> str:
    return json.dumps({"mcpServers": {"callboard": server}})


def configurations(url: str, secret: str) -> dict[str, str]:
    endpoint, bearer = f"{url}/mcp", f"Bearer {secret}"
    headers = {"Authorization": bearer}
    claude = ["claude", "mcp", "add", "--transport", "http", "callboard", endpoint]
    codex = [
        "[mcp_servers.callboard]",
        f"url = {json.dumps(endpoint)}",
        f"http_headers = {{ Authorization = {json.dumps(bearer)} }}",
        # Codex gives a call 60 s, which the longest wait for work would use up.
        "tool_timeout_sec = 90",
    ]
    return {
        "claude": shlex.join([*claude, "--header", f"Authorization: {bearer}"]),
        "codex": "\n".join(codex),
        "cursor": _servers(url=endpoint, headers=headers),
        "gemini": _servers(httpUrl=endpoint, headers=headers),
    }


def instructions(url: str, secret: str) -> str:
    return "\n\n".join(f"{WHERE[name]}:\n{text}" for name, text in configurations(url, secret).items())
