"""The stylesheet, the scripts and the icon, under an address that changes whenever one of them does."""

from hashlib import sha256
from importlib.resources import files

from litestar.types import Receive, Scope, Send

from .responses import Reply

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {
    each.name: each.read_bytes() for each in (files(__name__.rpartition(".")[0]) / "static").iterdir() if each.is_file()
}

EDITION = sha256(b"".join(content for _, content in sorted(_FILES.items()))).hexdigest()[:12]


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    edition, name = scope["path_params"]["edition"], scope["path_params"]["name"]
    reply = Reply(b"There is no such file.", "text/plain", 404)
    if name in _FILES:
        # While nodes are being upgraded, one may be asked for another's edition.
        keep = [(b"cache-control", b"public, max-age=31536000, immutable")] if edition == EDITION else []
        reply = Reply(_FILES[name], _MEDIA_TYPES[name.rpartition(".")[2]], headers=keep)
    await reply(scope, receive, send)
