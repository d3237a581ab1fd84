"""Bounds the large requests and answers that are in this process's memory at once."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ...domain import limits
from ...domain.errors import Unavailable
from .requests import Headers, content_length
from .responses import LARGE

_SMALL = 16 * limits.KIB
_ALL_TOKENS = 4 * limits.REQUEST_BYTES
_ONE_TOKEN = 2 * limits.REQUEST_BYTES
_UNREAD = 8 * limits.PAGE_BYTES

_held: Counter[str] = Counter()
_unread: Counter[str] = Counter()
_FREE = nullcontext()


def holding(token_id: str, headers: Headers) -> AbstractContextManager[Callable[[int], None] | None]:
    """From before a body is read until it is answered.

    One of unknown length counts as a mebibyte, until the function that this gives is told of a greater size.
    """
    size = limits.MIB if b"transfer-encoding" in headers else content_length(headers)
    # One that is over the limit is refused unread.
    return _hold(token_id, size) if _SMALL < size <= limits.REQUEST_BYTES else _FREE


@contextmanager
def _hold(token_id: str, size: int) -> Generator[Callable[[int], None]]:
    share = 0

    def grow(size: int) -> None:
        nonlocal share
        if (more := size - share) > 0:
            if _held[token_id] + more > _ONE_TOKEN or _held.total() + more > _ALL_TOKENS:
                raise Unavailable("The board has more large requests under way than it can take. Retry shortly.")
            _held[token_id] += more
            share = size

    grow(size)
    try:
        yield grow
    finally:
        _held[token_id] -= share
        if not _held[token_id]:
            del _held[token_id]


def answering(token_id: str, size: int) -> AbstractContextManager[None]:
    """Until the caller has taken a read's answer. No total is set, as callers that never read would use it up."""
    return _answer(token_id, size) if size > LARGE else _FREE


@contextmanager
def _answer(token_id: str, size: int) -> Generator[None]:
    if _unread[token_id] >= _UNREAD:
        raise Unavailable("This token has too many large answers that it has not read. Read those, then retry.")
    _unread[token_id] += size
    try:
        yield
    finally:
        _unread[token_id] -= size
        if not _unread[token_id]:
            del _unread[token_id]
