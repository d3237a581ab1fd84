"""What the client raises."""

from typing import Any


class BoardError(Exception):
    """The board refused. `code` is the wire's, such as `lease_lost`."""

    def __init__(self, status: int, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(f"{code}: {message}")
        self.status, self.code, self.message, self.details = status, code, message, details or {}


class Unreachable(BoardError):
    """No answer came, retries included. A write may or may not have happened."""

    def __init__(self, message: str) -> None:
        super().__init__(503, "unavailable", message)
