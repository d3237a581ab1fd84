"""What all messages share. The client imports these modules, so they import nothing of the server."""

from functools import cache
from typing import Annotated, Any, ClassVar, Generic, TypeVar, cast, get_args

from msgspec import Meta, Struct

from ...domain import instants, limits
from ...domain.errors import Invalid
from ...domain.values import Scope

R = TypeVar("R")

Ref = Annotated[str, Meta(min_length=1, max_length=limits.NAME_CHARACTERS + 20)]
"""An id; or a task's or project's key, or a principal's name."""
Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Seq = Annotated[int, Meta(ge=0, le=2**62)]
Time = Annotated[str, Meta(max_length=64, description="RFC 3339 with a zone, or a date")]
At = Time | Seq
"""A moment of the log: a time, or the `seq` of an event."""
WaitSeconds = Annotated[float, Meta(ge=0, le=limits.WAIT_SECONDS)]


class Input(Struct, kw_only=True, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Message(Input, Generic[R], kw_only=True):
    """`R` is the answer's type."""

    SCOPES: ClassVar[tuple[Scope, ...]]
    """The token needs any one of these; none means that every token will do."""


class Command(Message[R], kw_only=True):
    pass


class Query(Message[R], kw_only=True):
    SCOPES = (Scope.READ,)


class Paged(Query[R], kw_only=True):
    limit: Count | None = None
    cursor: Annotated[str, Meta(max_length=4096)] | None = None


class TaskRecords(Paged[R], kw_only=True):
    """A list of what has accumulated on one task."""

    id: Ref
    newest_first: bool = False


class TaskCommand(Command[R], kw_only=True):
    """A write on one task."""

    SCOPES = (Scope.WRITE,)
    id: Ref
    lease_token: Ref | None = None


@cache
def answer_type(message: type[Message[Any]]) -> Any:
    return get_args(cast(Any, message).__orig_bases__[-1])[0]


def not_blank(field: str, text: str) -> None:
    if not text.strip():
        raise Invalid(f"`{field}` is blank. Give it some text.", field=field)


def check_texts(**texts: object) -> None:
    for field, text in texts.items():
        if isinstance(text, str):
            limits.check_bytes(field, text, limits.TEXT_BYTES)


def moment(at: At | None) -> At | None:
    return instants.parse("at", at, end_of_day=True) if isinstance(at, str) else at
