"""Which function handles which message."""

from collections.abc import Awaitable, Callable
from inspect import signature
from typing import Any, TypeVar

Handler = Callable[[Any, Any], Awaitable[Any]]
H = TypeVar("H", bound=Handler)

HANDLERS: dict[type[Any], Handler] = {}


def handler(function: H) -> H:
    """Register a function for the message type of its first parameter."""
    HANDLERS[next(iter(signature(function).parameters.values())).annotation] = function
    return function
