from dataclasses import replace

import numpy as np
import pytest

from sinew.conf.errors import UserError
from sinew.datamodules.split import cut, split
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.windows import STEP, rmse_metrics


def sweep(start, end, dt=0.005, rate=0.05):
    """Part of a chirp. The position holds the chirp's own time, so that a window shows where it came from."""
    time = np.arange(round(start / dt), round(end / dt))[:, None] * dt
    return JointLog("sweep", dt, np.sin(2 * np.pi * rate * time**2), time, 0 * time, np.ones(1), np.ones(1))


def seconds(windows):
    return set(np.round(windows.start[:, 0, 0], 1))


def test_repeats_that_start_at_different_times_hold_out_the_same_stretches():
    data = split([sweep(0, 40), sweep(3.3, 37), sweep(0.5, 20), sweep(20.7, 40)])
    train, validation, test = map(seconds, vars(data).values())
    assert not (train & test or train & validation or validation & test)
    assert train | validation | test == set(range(40))
    assert all(second + 1 in test for second in test if second % 2 == 0)
    assert min(test) < 10 and max(test) > 30


def test_distinct_short_logs_are_shared_out_whole():
    data = split([sweep(10 * index, 10 * index + 1.2, rate=0.01 * index**2) for index in range(1, 9)])
    assert [len(side) for side in vars(data).values()] == [4, 2, 2]


def test_test_logs_give_the_figures_and_may_not_be_the_training_logs():
    data = split([sweep(0, 10)], [sweep(50, 53)])
    assert seconds(data.test) == {50, 51, 52} and len(data.train) + len(data.validation) == 10
    with pytest.raises(UserError, match="also in logs="):
        split([sweep(0, 10)], [sweep(0, 10)])


def test_too_little_motion_is_refused_however_often_it_is_repeated():
    with pytest.raises(UserError, match="4 whole seconds"):
        split([sweep(10, 14)] * 5)
    with pytest.raises(UserError, match="without a gap"):
        cut([sweep(0, 0.9)])


def test_a_delay_of_part_of_a_step_shares_a_step_between_two_targets():
    log = sweep(0, 2, dt=0.01)
    window = cut([replace(log, target=(log.position > 0.975) * 1.0)])[1:]
    # The target rose 20 ms before this window, so 25 ms late it arrives half way through the third step.
    assert window.delayed(0.025)[0, :4, 0] == pytest.approx([0, 0, 0.5, 1], abs=1e-5)


@pytest.mark.parametrize("dt", [0.001, 0.005001, 0.0073, 0.02])
def test_a_simulation_is_compared_at_the_logs_own_times(dt):
    windows = cut([sweep(0, 3.5, dt)])
    path = windows.start[:, :1] + STEP * np.arange(windows.steps + 1)[:, None]
    assert np.abs(windows.error(path)).max() < 1e-9


def test_figures_are_split_by_joint_group_and_by_speed():
    windows = cut([sweep(10, 12)])[::-1]  # the faster one first
    error = np.array([[[3.0, 4.0, 1.0]], [[0.0, 0.0, 2.0]]])
    expected = {"": 5**0.5, "/a/low": 0, "/a/high": 12.5**0.5, "/b/low": 2, "/b/high": 1}
    assert rmse_metrics("x", error, windows, ["a", "a", "b"]) == pytest.approx(
        {f"rmse/x{k}": v for k, v in expected.items()}
    )
