"""source=sim: one robot in Isaac Lab, behind the interface that a real one has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import mujoco
import numpy as np
import torch
from isaaclab.envs import ManagerBasedEnv, ManagerBasedEnvCfg
from isaaclab.utils.configclass import configclass

from sinew.conf.robot import Robot
from sinew.tasks.model import Edit
from sinew.tasks.physics.scene import open_env, scene_cfg, simulation_cfg
from sinew.tasks.physics.solver import Drive
from sinew.tasks.plant import FALLEN_TILT, Plant, Reading, into_base, tilt

CONTACTS = 48  # a box on a floor makes four


@configclass
class NoTerms:
    """Commands, observations and rewards are computed above the robot, so that a real one shares them."""


class SimulatedRobot:
    def __init__(self, env: ManagerBasedEnv, twin: Plant) -> None:
        self.env, self.twin = env, twin
        self.asset = env.scene["robot"]
        self.drive = Drive(twin.robot.names)
        self.no_action = torch.zeros(1, 0)

    def reset(self, *, pose: np.ndarray) -> None:
        self.twin.reset(pose=pose)  # finds the height at which the soles touch
        self.env.reset()
        self.asset.write_root_pose_to_sim_index(root_pose=_batch([*self.twin.position, 0, 0, 0, 1]))
        self.asset.write_root_velocity_to_sim_index(root_velocity=torch.zeros(1, 6))
        self.asset.write_joint_position_to_sim_index(position=_batch(pose))
        self.asset.write_joint_velocity_to_sim_index(velocity=_batch(0 * pose))
        self._measure()

    def set_gains(self, kp: np.ndarray, kd: np.ndarray) -> None:
        self.drive.set_gains(_batch(kp), _batch(kd))

    def step(self, target: np.ndarray, seconds: float) -> None:
        self.drive.set_targets(_batch(target))
        for _ in range(round(seconds / self.env.step_dt)):
            self.env.step(self.no_action)
        self._measure()

    def read(self) -> Reading:
        return self.reading

    @property
    def fallen(self) -> bool:
        """Tilted past recovery, or resting on its trunk."""
        if tilt(self.reading.quat) >= FALLEN_TILT:
            return True
        # Reading the sensor costs half a step, and a trunk this high cannot touch.
        low = self.position[2] < 0.75 * self.twin.robot.height
        return low and bool(self.env.scene["contacts"].data.net_forces_w.torch.any())

    def _measure(self) -> None:
        data = self.asset.data
        arrays = data.root_link_pose_w, data.root_link_vel_w, data.joint_pos, data.joint_vel
        pose, twist, joint_pos, joint_vel = (array.torch[0].numpy().astype(float) for array in arrays)
        quat = pose[[6, 3, 4, 5]]
        self.position, self.velocity = pose[:3], into_base(quat, twist[:3])
        self.reading = Reading(joint_pos, joint_vel, quat, into_base(quat, twist[3:]))


@contextmanager
def simulate(robot: Robot, edits: Sequence[Edit], period: float) -> Iterator[SimulatedRobot]:
    """The robot that the protocols score on, with its step size and joint damping, on the CPU solver."""
    twin = Plant(robot, edits)

    def match_twin(spec: mujoco.MjSpec) -> None:
        for name in robot.names:
            spec.joint(name).damping[0] = twin.model.joint(name).damping[0]
        for name in (geom for foot in robot.feet for geom in foot.geoms):
            spec.geom(name).friction = twin.model.geom(name).friction

    scene = scene_cfg(robot, 1, [*edits, match_twin])
    scene.contacts.prim_path = f"{{ENV_REGEX_NS}}/Robot/(.*/)?{robot.base}"
    sim = simulation_cfg(period, round(period / twin.model.opt.timestep), contacts=CONTACTS)
    terms = dict.fromkeys(("actions", "observations", "events"), NoTerms())
    with open_env(ManagerBasedEnv, ManagerBasedEnvCfg(sim=sim, decimation=1, scene=scene, seed=0, **terms)) as env:
        yield SimulatedRobot(env, twin)


def _batch(values: Sequence[float] | np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)[None]
