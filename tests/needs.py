import os

import pytest


def lacks(what):
    """Skips the test, but fails it in CI, which must install all that its tests need."""
    if os.environ.get("CI"):
        pytest.fail(f"CI lacks {what}")
    pytest.skip(f"this build or machine lacks {what}", allow_module_level=True)
