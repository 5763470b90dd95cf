import pytest

from tests.chaos.run import fault_run
from tests.support.installation import SCALED


@pytest.mark.scaled
@pytest.mark.slow
def test_every_part_is_killed_and_nothing_is_repeated_unapproved_or_lost(tmp_path):
    """The mode follows TEST_BACKEND, so `make test` runs both."""
    spacing = (0, 2) if SCALED else (6, 9)
    report = fault_run(tmp_path, scaled=SCALED, seed=1, actions=12, people=6, lease=3, spacing=spacing)

    assert not {name: cases for name, cases in report.faults.items() if cases}
    assert len(report.kills) == (6 if SCALED else 1)
    assert report.figures["Approved actions"] >= 12
    seen = ("Rejected", "Never decided", "Requests sent again", "Sent by a permission", "Schedules that came due")
    assert all(report.figures[name] for name in seen)
