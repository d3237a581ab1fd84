"""For tests of an interface that does not know which database is behind the server."""

import pytest

on_sqlite = pytest.mark.parametrize("new_place", ["sqlite"], indirect=True, scope="session")
