import math
from dataclasses import replace

import numpy as np
import pytest

from sinew.conf.runs import find_run
from sinew.launchers.reports.plots import draw_trials
from sinew.tasks.evaluation import field
from sinew.tasks.evaluation.protocols import showcase, trained_for
from sinew.tasks.evaluation.trial import Subject, Trace


def first_trials(robot):
    return {trial.name: trial for trial in field.trials(robot) if trial.seed == 0}


def test_a_robot_four_times_the_size_gets_steps_four_times_as_high_at_twice_the_speed(go2):
    small, big = first_trials(go2), first_trials(replace(go2, height=4 * go2.height))
    assert (small["stairs_up"].course.count, small["stairs_up"].course.rise) == (6, 0.17)
    assert big["stairs_down"].course.rise == pytest.approx(0.68)
    assert big["stairs_up"].commands == [(1.2, 0, 0)] and big["shove_standing"].shove.speed == 3
    assert small["loaded"].edits[0].mass == pytest.approx(15.0 / 3, rel=0.02)


@pytest.mark.parametrize(("start", "speed", "why"), [(2, 0.01, None), (2, 0.02, "drifted 0.16 m"), (-1, 0, "did not")])
def test_the_slope_is_passed_by_standing_on_it_within_ten_centimetres(go2, start, speed, why):
    trial = first_trials(go2)["slope"]
    qpos = np.zeros((900, 19))
    qpos[:, 0] = start - speed * 0.02 * np.arange(900)
    failure = field.failure(Trace(trial, 0.02, False, False, qpos[-1, :3], {"qpos": qpos}), go2)
    assert failure.startswith(why) if why else failure is None


def test_a_robot_that_only_holds_its_pose_is_thrown_over_and_crosses_nothing(constant_run, go2, tmp_path):
    subject, trials = Subject(constant_run("still", "go2") / "policy", go2), first_trials(go2)
    traces = [
        subject.run(replace(trial, seconds=min(trial.seconds, 3.5)))
        for trial in trials.values()
        if trial.name != "slope"
    ]
    by_name = {trace.trial.name: trace for trace in traces}
    shoved = by_name["shove_standing"]
    assert shoved["velocity"][100, 1] - shoved["velocity"][99, 1] == pytest.approx(1.5, abs=0.01)
    assert field.failure(shoved, go2).startswith("fell") and field.failure(by_name["stairs_up"], go2).startswith(
        "stuck"
    )
    assert field.metrics(traces, go2)["field/stairs_down"] == 0
    draw_trials({"still": {"field": traces}}, go2, tmp_path)
    assert (tmp_path / "field.png").is_file()


def test_the_shipped_go2_rough_passes_one_of_each_trial(go2):
    traces = Subject(find_run("go2-rough") / "policy", go2).run_together(list(first_trials(go2).values()))
    assert [field.failure(trace, go2) for trace in traces] == [None] * 8
    up, down = traces[:2]
    assert up.end[2] - down.end[2] == pytest.approx(2 * 6 * 0.17, abs=0.05)
    assert traces[4]["pitch"][-1] == pytest.approx(-math.radians(20), abs=0.2)


def test_a_run_is_scored_and_filmed_on_what_it_was_trained_for(go2, x02):
    assert trained_for(go2, "flat") == trained_for(go2, None) == ["tracking"]
    assert trained_for(go2, "rough") == ["tracking", "field"]
    assert trained_for(x02, "rough") == x02.protocols and "stairs" not in trained_for(x02, "flat")
    assert showcase(go2, "flat") is None and showcase(go2, "rough").name == "stairs_up"
    assert showcase(x02, "rough").course.rise == 0.12
