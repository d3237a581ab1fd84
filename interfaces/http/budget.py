"""Bounds the large request bodies that are in this process's memory at once."""

from collections import Counter
from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ...domain import limits
from ...domain.errors import Unavailable
from .requests import Headers

_SMALL = 16 * limits.KIB
_ALL_TOKENS = 4 * limits.REQUEST_BYTES
_ONE_TOKEN = 2 * limits.REQUEST_BYTES

_held: Counter[str] = Counter()
_FREE = nullcontext()


def holding(token_id: str, headers: Headers) -> AbstractContextManager[None]:
    """From before a body is read until it is answered. One of unknown length counts as a mebibyte."""
    size = limits.MIB if b"transfer-encoding" in headers else int(headers.get(b"content-length", 0))
    # One that is over the limit is refused unread.
    return _hold(token_id, size) if _SMALL < size <= limits.REQUEST_BYTES else _FREE


@contextmanager
def _hold(token_id: str, size: int) -> Generator[None]:
    if _held[token_id] + size > _ONE_TOKEN or _held.total() + size > _ALL_TOKENS:
        raise Unavailable("The board has more large requests under way than it can take. Retry shortly.")
    _held[token_id] += size
    try:
        yield
    finally:
        _held[token_id] -= size
        if not _held[token_id]:
            del _held[token_id]
