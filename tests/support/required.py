import os

import pytest


def require(found, reason):
    """What a test needs from the machine. Without it the test is skipped, but in CI it fails."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found
