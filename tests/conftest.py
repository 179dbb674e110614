import os

import pytest

pytest.register_assert_rewrite("support")

# The oracles must read the files that a test gives them, and nothing from a server.
os.environ.pop("DEBUGINFOD_URLS", None)
