"""The log, as readers ask for it."""

from ...projections.views import EventView, Page
from .base import Paged, Ref, Seq


class ListEvents(Paged[Page[EventView]], kw_only=True):
    """Events after a position, in order. With `Accept: text/event-stream` they stream."""

    project: Ref | None = None
    task: Ref | None = None
    type: list[Ref] = []
    actor: Ref | None = None
    after: Seq = 0
