import math

import numpy as np
import pytest
import torch

from sinew.launchers.reports.adaptation import regressions
from sinew.tasks.evaluation.parity import COMMANDS, Tracking
from sinew.tasks.safebox.rewards import tracking_reward


def test_parity_has_24_commands_clipped_to_the_boxs_limits():
    assert len(COMMANDS) == 24
    assert COMMANDS[[0, 10, 17]] == pytest.approx(np.array([[0.3, 0], [0, 0.5], [math.sqrt(0.5), 0.5]]))


@pytest.mark.parametrize(("share", "parity"), [(0.6, 75), (1.4, 75), (1.0, 125), (2.5, 0), (-1, 0)])
def test_parity_punishes_too_fast_as_it_does_too_slow(share, parity):
    assert Tracking(share * COMMANDS, 0).parity(Tracking(0.8 * COMMANDS, 0)) == pytest.approx(parity)


def test_parity_ignores_drift_and_the_error_does_not():
    across = COMMANDS[:, ::-1] * (1, -1) / np.linalg.norm(COMMANDS, axis=1, keepdims=True)
    drifting = Tracking(COMMANDS + 0.2 * across, 0)
    assert (drifting.parity(Tracking(COMMANDS, 0)), drifting.error) == pytest.approx((100, 0.2))


def test_the_reward_is_table_6():
    rows = [[0.6, 0, 0.5]], [[0.5, 0, 0.2]], [[1.0, 0, 0.25]]
    # (0.01 + 2 x 0.04) / 0.3^2 = 1, and (0.0625 + 0.05) / 0.25^2 = 1.8
    assert tracking_reward(*map(torch.tensor, rows)).item() == pytest.approx(10 * math.exp(-1) + 2 * math.exp(-1.8))


@pytest.mark.parametrize(
    ("key", "value"), [("parity/after", 60), ("error/after", 0.3), ("scored_falls/after", 1), ("practice/last", 0.5)]
)
def test_each_way_of_being_worse_is_named(key, value):
    metrics = {"parity/before": 65, "parity/after": 90, "error/before": 0.2, "error/after": 0.1}
    metrics |= {"scored_falls/before": 0, "scored_falls/after": 0, "practice/first": 0.4, "practice/last": 0.2}
    assert regressions(metrics, real=True) == []
    (reason,) = regressions(metrics | {key: value}, real=True)
    assert reason.startswith(key)
