"""Settings of train-rs and collect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from sinew.conf.adapt import Box
from sinew.conf.connection import Connection
from sinew.conf.errors import UserError
from sinew.conf.evaluate import Simulated
from sinew.conf.settings import Layer, bounded, choice
from sinew.conf.training import Training, names_a_budget

# RSR's Table 2. It gives no rollout length, epochs or starting deviation; a deviation of 1 is a multiplier of 1.2.
PAPER_PPO = {"envs": 4096, "rollout": 24, "epochs": 5, "minibatches": 5, "lr": 5e-4, "kl": None, "entropy": 0.002}
SMALL_PPO = PAPER_PPO | {"envs": 256, "epochs": 3}
GENTLE = {"std": 0.05, "lr": 3e-4, "critic_lr": 1e-3, "entropy": 0.0, "gamma": 0.8}  # ours starts near the answer
# By method: our recipe, and that of preset=paper.
PPO: dict[str, dict[str, Any]] = {
    "paper": SMALL_PPO | {"iterations": 100, "std": 0.5, "bfloat16": True},
    "rs": SMALL_PPO | GENTLE | {"iterations": 12},
}
PAPER_PRESET: dict[str, dict[str, Any]] = {
    "paper": PAPER_PPO | {"iterations": 1000, "std": 0.5},
    "rs": PAPER_PPO | GENTLE | {"iterations": 200},
}
GPU_ENVS = 2048
PATIENCE, LONGEST = 10, 60  # iterations of method=rs, when nothing is asked of PPO


@dataclass
class TrainRs(Training):
    EXACT: ClassVar[Layer] = {"patience": None}

    command: str = choice("train-rs")
    robot: str = "x02"  # x02, go2 or the path of a robot YAML
    logs: str | None = None  # a file or a folder; the default is to collect from the robot's simulated plant
    test_logs: str | None = None  # what the metrics are measured on; the default is stretches held out of `logs`
    method: str = choice("rs", "paper", "calibrate")
    kp: str | None = None  # for logs without gains: 20, or [20,20,40], or hip:20,thigh:20,calf:40
    kd: str | None = None
    joint_order: str | None = None  # for logs without joint names: policy, motors or [names]; else the data decide
    tilt: list[float] = field(default_factory=lambda: [0.0, 0.0])  # rad: roll and pitch at which the base was held
    rounds: int = bounded(8, 0, 1000)  # of the regression that starts method=rs's policy
    # Iterations without a gain after which PPO ends. While this is set, it runs only on logs where it can gain.
    patience: int | None = bounded(None, 1)

    def presets(self) -> list[Layer]:
        if self.method not in PPO:
            return []
        ppo = (PAPER_PRESET if self.preset == "paper" else PPO)[self.method]
        return [{"ppo": ppo}, self.sized_for_gpu(ppo, GPU_ENVS)]

    def defaults(self, given: Sequence[Layer]) -> list[Layer]:
        asks_for_ppo = names_a_budget(given) or any("ppo" in layer for layer in given) or self.preset == "paper"
        needs_ppo = not self.rounds or self.init or self.callbacks or self.uses_ray
        if self.resume or self.method != "rs" or asks_for_ppo or needs_ppo:
            return super().defaults(given)
        return [*super().defaults(given), {"ppo": {"iterations": LONGEST}, "patience": PATIENCE}]

    def unused(self) -> dict[str, str]:
        if self.method == "calibrate":
            return dict.fromkeys(["rounds", "ppo", "callbacks", "patience"], "method=calibrate trains no policy")
        return super().unused() | ({"rounds": "method=paper has no regression"} if self.method == "paper" else {})

    def check(self) -> None:
        super().check()
        if len(self.tilt) != 2 or max(map(abs, self.tilt)) > math.pi + 0.01:
            raise UserError(f"tilt= is [roll,pitch] in rad, such as [3.14,0] for a robot on its back, not {self.tilt}.")
        if self.init and self.method == "calibrate":
            raise UserError("init= starts the RS policy, which method=calibrate does not have.")
        if not self.logs and (self.kp or self.kd or self.joint_order or any(self.tilt)):
            raise UserError("kp=, kd=, joint_order= and tilt= describe logs. Name those with logs=.")
        for key, path in (("logs", self.logs), ("test_logs", self.test_logs)):
            if path and not self.resume and not Path(path).expanduser().exists():
                raise UserError(f"{key}={path} does not exist.")


@dataclass
class Collect(Simulated, Connection):
    robot: str | None = None  # x02, or the robot that source= or policy= names
    policy: str | None = None  # a RUN that walks the robot on the floor; without one, it hangs and is shaken
    seconds: float | None = bounded(None, 2, 3600)  # of motion: 240 hanging, and 60 walking
    speed: float | None = bounded(None, 0.01, 1)  # top target speed over each joint's limit: 0.68, or 0.2 on hardware
    box: Box = field(default_factory=lambda: Box(turn=1.0))  # that it walks in
    seed: int = bounded(0, 0)

    def unused(self) -> dict[str, str]:
        if self.policy:
            return super().unused() | {"speed": "a robot that walks takes its speeds from box.*"}
        walking = "box", "shoe", "payload", "friction"
        return super().unused() | dict.fromkeys(walking, "without policy= the robot hangs")

    def check(self) -> None:
        super().check()
        self.box.check()
        if self.on_hardware:
            self.refuse_on_hardware(self.source)
