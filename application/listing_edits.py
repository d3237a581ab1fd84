"""Changes to listings that the database does not have yet."""

from ..projections.entries import Entry

Rows = list[tuple[str, str]]
"""Positions and ids, in order."""
Edit = tuple[bool, str | None, str]
"""Whether the entry is added, its project, and its aggregate's id."""


class ListingEdits:
    def __init__(self) -> None:
        self.by_listing: dict[str, dict[str, Edit]] = {}

    def move(self, id: str, old: frozenset[Entry], new: frozenset[Entry]) -> None:
        for listing, position, project in old ^ new:
            edits = self.by_listing.get(listing)
            if edits is None:
                edits = self.by_listing[listing] = {}
            # A position stands for one aggregate, so a second edit of it always undoes the first.
            if edits.pop(position, None) is None:
                edits[position] = ((listing, position, project) in new, project, id)

    def take_over(self, later: "ListingEdits") -> None:
        for listing, edits in later.by_listing.items():
            own = self.by_listing.setdefault(listing, edits)
            if own is not edits:
                for position, edit in edits.items():
                    if own.pop(position, None) is None:
                        own[position] = edit

    def removed(self, listing: str) -> int:
        edits = self.by_listing.get(listing)
        return sum(not added for added, _, _ in edits.values()) if edits else 0

    def growth(self, listing: str) -> int:
        edits = self.by_listing.get(listing)
        return len(edits) - 2 * self.removed(listing) if edits else 0

    def over(self, rows: Rows, complete: bool, listing: str, project: str | None) -> Rows:
        """`rows` with these edits. Unless the rows are the whole listing, nothing past them is known."""
        edits = self.by_listing.get(listing)
        if not edits:
            return rows
        last = rows[-1][0] if rows else ""
        added = [
            (position, id)
            for position, (is_added, in_project, id) in edits.items()
            if is_added and project in (None, in_project) and (complete or position < last)
        ]
        return sorted([row for row in rows if row[0] not in edits] + added)
