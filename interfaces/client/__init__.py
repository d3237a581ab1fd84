"""The typed Python client."""

from .client import Client
from .errors import BoardError, Unreachable

__all__ = ["BoardError", "Client", "Unreachable"]
