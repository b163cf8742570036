import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public credit data, which is not part of the repository."""
    folder = os.environ.get("FASTCARD_DATA")
    if not folder:
        pytest.skip("set FASTCARD_DATA to the folder of public credit data")
    return Path(folder)


@pytest.fixture(scope="session")
def unavailable():
    """Skip a test that needs Java, PostgreSQL or Chromium. CI installs them, so there it fails instead."""

    def stop(reason):
        if os.environ.get("FASTCARD_REQUIRE_SYSTEMS"):
            pytest.fail(reason)
        pytest.skip(reason)

    return stop
