import pytest

from sinew.launchers.reports.figures import headline


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ({"steps": 10}, ""),
        ({"falls": 0, "error/planar": 0.03123}, "0.031 m/s"),
        ({"parity/before": 58.9, "parity/after": 96.47, "error/after": 0.05}, "96.5 %"),
        ({"a/error/planar": 0.14, "b/error/planar": 0.0934, "a/error/yaw": 0.5}, "0.093 to 0.14 m/s"),
    ],
)
def test_a_runs_name_has_its_main_result_or_the_range_of_those_that_it_compares(summary, expected):
    assert headline(summary) == expected
