import gc
import os
import pkgutil

import pytest
from hypothesis import settings

from tests import fixtures
from tests.support import services

pytest_plugins = [module.name for module in pkgutil.iter_modules(fixtures.__path__, "tests.fixtures.")]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # What is imported by now stays, so the collector need not walk it again and again.


def pytest_runtest_setup(item):
    if os.environ.get("TEST_BACKEND") == "scaled" and (missing := services.missing_services()):
        pytest.skip(f"{missing} not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """With TEST_REQUIRE_SERVICES, a skip is a failure; except where the host's kernel refuses a Docker engine."""
    report = yield
    if report.skipped and os.environ.get("TEST_REQUIRE_SERVICES") and "kernel refuses" not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"A test was skipped, but every service is required: {report.longrepr}"
    return report
