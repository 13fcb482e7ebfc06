"""Measures, on a plant, the inputs of a policy that no robot's runner knows, such as a user's height scan.

The terms are the very functions of training. They read one environment of the velocity task, which takes no physics
steps of its own: before each call it is given the plant's state, its contact forces and its ground.
"""

from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import torch

from sinew.conf import user_code
from sinew.conf.files import read_yaml
from sinew.conf.loco import Randomise, TrainLoco
from sinew.conf.robot import Robot
from sinew.conf.settings import build
from sinew.tasks.mdp.env import terms_cfg
from sinew.tasks.physics.ground import HeightMap
from sinew.tasks.physics.scene import start_env
from sinew.tasks.physics.solver import set_contact_forces
from sinew.tasks.policies.runner import CLOCK_HEAD_START, TASK, Controller
from sinew.tasks.robots.plant import Plant
from sinew.tasks.velocity.env import VelocityEnv
from sinew.tasks.velocity.env_cfg import VelocityEnvCfg, observations_cfg

_kept: dict[Path, VelocityEnv] = {}  # the last that was opened: that takes seconds, and a protocol has many trials


class Probe:
    def __init__(self, controller: Controller, code: Path, plant: Plant) -> None:
        """`code` is the policy's folder of that name."""
        self.controller, self.plant, self.env = controller, plant, _open(code, plant.robot, controller.task_terms)
        env, model = self.env, plant.model
        env.ground = HeightMap.of(model)
        env.state.set_ground(env.ground)
        env.friction[:] = model.geom(plant.robot.feet[0].geoms[0]).friction[0]
        self.sensed = model.body_weldid[[model.body(name).id for name in env.state.sensor.sensor_names]]

    @torch.no_grad()
    def __call__(self, command: np.ndarray) -> dict[str, np.ndarray]:
        env, controller, data = self.env, self.controller, self.plant.data
        if controller.calls == 0:
            env.reset()
            env.command.clock_start[:] = CLOCK_HEAD_START * env.step_dt / env.command.cfg.gait.period
        env.episode_length_buf[:] = controller.calls
        self._copy_state()
        if controller.calls == 0:
            env.state.measure()
        else:
            env.action_manager.process_action(_row(controller.action[controller.inverse]))
            set_contact_forces(env.state.sensor, *self._contact_forces())
            env.state.sensor.update(env.step_dt)
            env.state.after_step(_row(data.actuator_force), env.step_dt)
            env.command.follow()
        env.command.velocity[:] = _row(command)
        values = env.observation_manager.compute_group("policy", update_history=True)
        return {name: value[0].numpy() for name, value in values.items()}

    def _copy_state(self) -> None:
        plant, asset = self.plant, self.env.scene["robot"]
        qpos, qvel, spin = plant.data.qpos, plant.data.qvel, np.empty(3)
        mujoco.mju_rotVecQuat(spin, qvel[3:6], qpos[3:7])
        asset.write_root_link_pose_to_sim_index(root_pose=_row(np.r_[qpos[:3], np.roll(qpos[3:7], -1)]))
        asset.write_root_link_velocity_to_sim_index(root_velocity=_row(np.r_[qvel[:3], spin]))
        reading = plant.read()
        asset.write_joint_state_to_sim_index(position=_row(reading.joint_pos), velocity=_row(reading.joint_vel))

    def _contact_forces(self) -> tuple[torch.Tensor, torch.Tensor]:
        """On each sensed body and whatever is fixed to it: the whole force, and its part along the surface."""
        model, data, local = self.plant.model, self.plant.data, np.empty(6)
        forces = np.zeros((model.nbody, 2, 3), np.float32)
        for index, (geoms, axes) in enumerate(
            zip(data.contact.geom, data.contact.frame.reshape(-1, 3, 3), strict=True)
        ):
            mujoco.mj_contactForce(model, data, index, local)
            for sign, body in zip((-1, 1), model.body_weldid[model.geom_bodyid[geoms]], strict=True):
                forces[body] += sign * np.array([local[:3] @ axes, local[1:3] @ axes[1:]])
        total, friction = torch.from_numpy(forces[self.sensed]).unbind(1)
        return total, friction


def _open(code: Path, robot: Robot, names: list[str]) -> VelocityEnv:
    if code not in _kept or _kept[code]._is_closed:
        user_code.prefer(code)
        trained = build(TrainLoco, read_yaml(code / TASK))
        inputs = replace(trained.network, inputs=names, privileged=[])
        bare = replace(trained, gpus=0, rs=None, terrain="flat", randomise=Randomise(), rewards={}, network=inputs)
        bare.ppo.envs, bare.physics.engine = 1, None
        cfg = VelocityEnvCfg().configure(bare, robot)
        group = observations_cfg(bare, robot, names, noisy=False)
        group.concatenate_terms = False
        cfg.observations = terms_cfg(policy=group)
        cfg.events = cfg.schedule = terms_cfg()
        _kept.clear()
        _kept[code] = start_env(VelocityEnv, cfg)
    return _kept[code]


def _row(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)[None]
