"""Given a plan's items, then it is accepted, or refused with the item named."""

import pytest

from callboard.domain import plans
from callboard.domain.errors import Refusal
from callboard.domain.values import PlannedTask


def item(title, *depends_on, group=None, order=None):
    return PlannedTask(title, "", None, None, depends_on, group, order, (), None)


def test_dependencies_are_positions_or_titles():
    assert plans.resolve_siblings(["A", "B", "C"], [[2], ["A", 0, "C"], []]) == [(2,), (0, 2), ()]


@pytest.mark.parametrize(
    ("reference", "problem"), [(3, "no such"), (-1, "no such"), ("a", "no such"), ("A", "several")]
)
def test_an_unclear_dependency_is_refused(reference, problem):
    with pytest.raises(Refusal, match=rf'item 2 \("C"\).*{problem}'):
        plans.resolve_siblings(["A", "A", "C"], [[], [], [reference]])


@pytest.mark.parametrize(
    ("items", "code", "details"),
    [
        ([item("A", 0)], "cycle", {"path": [0, 0]}),
        ([item("A", 1), item("B", 2), item("C", 0)], "cycle", {"path": [0, 1, 2, 0]}),
        ([item("A", group="g"), item("B", 0, group="g")], "validation_error", {"item": 1}),
        ([item("A", group="g"), item("B", 0), item("C", 1, group="g")], "validation_error", {"item": 2}),
        ([item("C", 1, group="g"), item("B", 2, group="h"), item("A", group="g")], "validation_error", {"item": 0}),
    ],
)
def test_a_bad_plan(items, code, details):
    with pytest.raises(Refusal) as refused:
        plans.check(items)
    assert (refused.value.code, refused.value.details) == (code, details)


def test_a_sound_plan_is_created_in_sort_order():
    items = [item("A", group="g", order=5), item("B", group="g"), item("C", 0, 1, group="h", order=-1)]
    plans.check(items)
    assert plans.creation_order(items) == [2, 1, 0]
