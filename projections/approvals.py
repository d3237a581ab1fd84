"""Approvals as readers see them."""

from ..domain.approval import ApprovalRecord
from .views import ApprovalView


def view(approval: ApprovalRecord) -> ApprovalView:
    return ApprovalView(**{name: getattr(approval, name) for name in ApprovalView.__struct_fields__})
