"""A task's fields as the texts of a form, and back."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from ...domain.errors import Invalid
from ...projections.views import TaskView
from .. import parsing

Texts = dict[str, str]

BLANK: Texts = {
    **dict.fromkeys(("title", "description", "assignee", "accountable", "labels", "dueAt", "notBefore"), ""),
    **dict.fromkeys(("parentId", "requiredTools", "parallelGroup", "completionBehavior", "authorization"), ""),
    **dict.fromkeys(("maxDepth", "maxAgentLoops", "metadata", "autoAssign"), ""),
    "priority": "0",
    "rollUp": "on",
}
SWITCHES = ("autoAssign", "rollUp")
_LISTS = ("labels", "requiredTools", "dependsOn")


def split(field: str, text: str) -> list[str]:
    """Names between commas. One that holds a comma is in quotes."""
    try:
        rows = list(csv.reader(io.StringIO(text), skipinitialspace=True))
    except csv.Error as error:
        raise Invalid(f"`{field}` must be names between commas: {error}.", field=field) from None
    return [name.strip() for row in rows for name in row if name.strip()]


def _join(names: Iterable[str]) -> str:
    return ", ".join('"' + name.replace('"', '""') + '"' if {",", '"'} & set(name) else name for name in names)


def as_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def as_input(text: str) -> str:
    """As a browser sends it back from an input, which drops line breaks."""
    return text.replace("\r", "").replace("\n", "")


def of(task: TaskView, parent: TaskView | None) -> Texts:
    wire: dict[str, Any] = msgspec.to_builtins(task)
    texts = {name: "" if wire[name] is None else str(wire[name]) for name in BLANK}
    texts |= {name: "on" * wire[name] for name in SWITCHES}
    texts |= {
        "labels": _join(task.labels),
        "requiredTools": _join(task.required_tools),
        "dueAt": texts["dueAt"][:10],
        "notBefore": texts["notBefore"][:16],
        "parentId": parent.key if parent else "",
    }
    texts = {name: as_input(text) for name, text in texts.items()}
    # A text area keeps line breaks, but makes them alike.
    texts["description"] = task.description.replace("\r\n", "\n").replace("\r", "\n")
    texts["metadata"] = as_json(task.metadata) if task.metadata else ""
    return texts


def typed(form: Mapping[str, str]) -> Texts:
    """A switch that is off is not sent. Any other field that is absent was not offered."""
    return dict.fromkeys(SWITCHES, "") | {name: form[name] for name in BLANK if name in form}


def to_wire(kind: type[Any], texts: Texts) -> dict[str, Any]:
    return parsing.from_texts(kind, [(name, _value(name, text)) for name, text in texts.items()])


def _value(name: str, text: str) -> Any:
    if name in SWITCHES:
        return bool(text)
    if name in _LISTS:
        return split(name, text)
    if name == "metadata":
        try:
            return parsing.json_object(text.encode())
        except Invalid:
            raise Invalid('`metadata` must be a JSON object, such as {"area": "billing"}.', field=name) from None
    if name == "notBefore" and text:
        return f"{text}:00Z"
    return text if name in ("title", "description") else text.strip() or None
