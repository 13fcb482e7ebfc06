from types import SimpleNamespace

import numpy as np
import pytest

from sinew.conf.adapt import Box
from sinew.conf.runs import find_run
from sinew.datamodules.walks import LiveWalks
from sinew.tasks.hardware.go2.lockstep import Lockstep
from sinew.tasks.hardware.go2.simulated import SimulatedGo2
from sinew.tasks.hardware.guard import Guard
from sinew.tasks.hardware.link import LinkedRobot
from sinew.tasks.policies.runner import Runner
from sinew.tasks.safebox.walk import Walk


def test_a_go2_that_falls_takes_no_further_step_until_a_person_has_put_it_back(go2):
    simulated, runner, requests = SimulatedGo2(go2, []), Runner(find_run("go2") / "policy", go2), []
    lying = simulated.plant.data.qpos.copy()

    def person(link, request):
        requests.append((walks.counts["steps"], request))
        simulated.plant.data.qpos[:], simulated.plant.data.qvel[:] = lying, 0
        link.damp(0.1)

    def behave(obs, leg, explore):
        if walks.counts["steps"] == 40:
            simulated.plant.data.qpos[2:7] = 0.4, np.cos(0.7), np.sin(0.7), 0, 0
        return runner.session.run(None, {"obs": obs[None]})[0][0], {}

    link = LinkedRobot(go2, Lockstep(Guard(go2, 0.1), simulated), person, hanging=False)
    walk = Walk(link, runner, Box(), np.random.default_rng(0), new_feet=False)
    with LiveWalks(walk, behave, 150, 150).running() as walks:
        list(walks)
    ((step, request),) = requests
    assert step == 41 and "fell" in request
    assert walks.counts == {"steps": 150, "falls": 1, "box_exits": 0, "box_stops": 0, "late_steps": 0}
    assert link.last.steady and not link.fallen


def test_steps_walked_before_a_stop_still_reach_the_learner(go2):
    runner = Runner(find_run("go2") / "policy", go2)

    def behave(obs, leg, explore):
        if walks.counts["steps"] == 30:
            raise KeyError("stop")
        return runner.session.run(None, {"obs": obs[None]})[0][0], {}

    link = LinkedRobot(
        go2, Lockstep(Guard(go2, 0.1), SimulatedGo2(go2, [])), lambda link, _: link.damp(0.1), hanging=False
    )
    walks = LiveWalks(Walk(link, runner, Box(), np.random.default_rng(0)), behave, 150, 600)
    walks.trainer = SimpleNamespace(should_stop=False)
    with pytest.raises(KeyError, match="stop"), walks.running():
        (batch,) = walks
    assert len(batch) == len(walks.path) == 30 and walks.trainer.should_stop
