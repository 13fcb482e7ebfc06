"""adapt's source=sim: the SafeBox task's one robot, driven as a real one is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from sinew.conf.robot import Robot
from sinew.tasks.capture.captured import Captured
from sinew.tasks.mdp.env import MaskedEnv
from sinew.tasks.physics.scene import open_env
from sinew.tasks.robots.driven import DrivenRobot, Reading
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.plant import FALLEN_TILT, Plant, into_base, tilt
from sinew.tasks.safebox.env_cfg import SafeBoxEnvCfg

CLEAR_OF_GROUND = 0.75  # share of the robot's height above which its trunk cannot touch


class IsaacRobot(DrivenRobot):
    """Steps the task's motors and physics. `Walk` steers and ends episodes, since a real robot needs that too."""

    def __init__(self, env: MaskedEnv, twin: Plant) -> None:
        """`twin` is the same robot in plain MuJoCo, which finds the height at which the soles touch."""
        self.env, self.twin = env, twin
        self.asset, self.motors = env.scene["robot"], env.action_manager.get_term("joint_pos")
        self.home = np.array(twin.robot.column("home"))
        self.action = torch.zeros(1, len(self.home))
        self.advance = Captured(self._advance, env.device, "A step")

    def reset(self, *, pose: np.ndarray | None = None) -> None:
        self.twin.reset(pose=pose)
        self.env.forget_cached()
        self.env.reset()
        self.asset.write_root_pose_to_sim_index(root_pose=_batch([*self.twin.position, 0, 0, 0, 1]))
        self.asset.write_joint_position_to_sim_index(position=_batch(self.twin.read().joint_pos))
        self._measure(self._state())

    def set_gains(self, kp: np.ndarray, kd: np.ndarray) -> None:
        self.motors.drive.set_gains(_batch(kp), _batch(kd))

    def step(self, target: np.ndarray, seconds: float) -> None:
        self.action.numpy()[0] = (target - self.home) / self.motors.cfg.scale
        for _ in range(round(seconds / self.env.step_dt)):
            state = self.advance()
        self._measure(state)

    def read(self) -> Reading:
        return self.reading

    @property
    def position(self) -> np.ndarray:
        return self._position

    @property
    def velocity(self) -> np.ndarray:
        return self._velocity

    @property
    def fallen(self) -> bool:
        if tilt(self.reading.quat) >= FALLEN_TILT:
            return True
        # Reading the contact sensor costs half a step.
        if self.position[2] >= CLEAR_OF_GROUND * self.twin.robot.height:
            return False
        self.env.forget_cached()
        self.env.termination_manager.compute()
        return bool(self.env.termination_manager.terminated)

    def _advance(self) -> list[torch.Tensor]:
        self.env.simulate(self.action)
        return self._state()

    def _state(self) -> list[torch.Tensor]:
        data = self.asset.data
        return [
            array.torch[0] for array in (data.root_link_pose_w, data.root_link_vel_w, data.joint_pos, data.joint_vel)
        ]

    def _measure(self, state: list[torch.Tensor]) -> None:
        pose, twist, joint_pos, joint_vel = (values.numpy().astype(float) for values in state)
        quat = np.roll(pose[3:], 1)  # Isaac Lab's is x, y, z, w
        self._position, self._velocity = pose[:3], into_base(quat, twist[:3])
        self.reading = Reading(joint_pos, joint_vel, quat, into_base(quat, twist[3:]))


@contextmanager
def simulate(robot: Robot, edits: Sequence[Edit], period: float) -> Iterator[IsaacRobot]:
    with open_env(MaskedEnv, SafeBoxEnvCfg().configure(robot, edits, period)) as env:
        yield IsaacRobot(env, Plant(robot, edits))


def _batch(values: Sequence[float] | np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)[None]
