"""Our flat Go2 task written again in NumPy on mjbatch, with no framework: the same observations and rewards."""

import math
from typing import Any

import mujoco
import numpy as np
from mjbatch import Batch

KINDS = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)])
TOUCH = 0.002  # m of clearance, under which a foot counts as down: this saves reading contacts


def build_model(job: dict[str, Any], dt: float) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_string(job["mjcf"])
    feet = [foot["geoms"][0] for foot in job["robot"]["feet"]]
    for element in (*spec.sites, *(geom for geom in spec.geoms if geom.name not in feet)):
        spec.delete(element)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], contype=1, conaffinity=1)
    spec.option.timestep, spec.option.iterations, spec.option.ls_iterations = dt, 10, 20
    spec.option.tolerance = 1e-6
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_SENSOR
    spec.visual.global_.bvactive = 0
    return spec.compile()


def square(values: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", values, values)


class Task:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job, self.settings, robot = job, job["settings"], job["robot"]
        settings, ranges = self.settings, self.settings["randomise"]
        self.envs = envs = settings["ppo"]["envs"]
        self.dt, self.height = robot["period"], robot["height"]
        self.substeps = math.ceil(self.dt / settings["physics"]["dt"] - 1e-6)
        model = build_model(job, self.dt / self.substeps)
        self.batch = batch = Batch(model, envs)
        self.qpos, self.qvel, self.ctrl, self.torque, self.geoms = map(
            batch.bind, ("qpos", "qvel", "ctrl", "actuator_force", "geom_xpos")
        )
        self.home = np.array([joint["home"] for joint in robot["joints"].values()])
        self.leads = np.array([foot["phase"] for foot in robot["feet"]])
        self.radius = robot["feet"][0]["radius"]
        low, high = model.jnt_range[1:].T - self.home
        self.soft_limits = low + 0.05 * (high - low), high - 0.05 * (high - low)

        self.random = np.random.default_rng(settings["seed"])
        draw, joints = self.random.uniform, len(self.home)
        self.friction = draw(*ranges["friction"], (envs, 1))
        batch.expand("geom_friction")[..., 0] = self.friction
        batch.expand("body_mass")[:, 1] += draw(*ranges["mass"], envs)
        batch.expand("body_ipos")[:, 1] += draw(-ranges["com"], ranges["com"], (envs, 3))
        batch.expand("dof_damping")[:, 6:] += draw(*ranges["damping"], (envs, 1))
        kp, kd = (np.array(gain) * draw(*ranges["gains"], (envs, joints)) for gain in job["gains"])
        batch.expand("actuator_gainprm")[..., 0] = kp
        batch.expand("actuator_biasprm")[..., 1:3] = -np.stack([kp, kd], axis=-1)
        self.late = draw(*ranges["delay"], (envs, 1)) / self.dt  # the share of the last target in the next

        self.command, self.mean_error = np.zeros((envs, 3)), np.zeros((envs, 3))
        self.action, self.cycle, self.calls = np.zeros((envs, joints)), np.zeros(envs), 0
        self.reset(np.arange(envs))
        self.age = self.random.integers(settings["physics"]["episode"] / self.dt, size=envs)
        self.sense()

    def reset(self, ids: np.ndarray) -> None:
        spread = self.settings["randomise"]["start_pose"]
        self.qpos[ids, :7] = 0, 0, self.height * (1.02 + 0.3 * spread), 1, 0, 0, 0
        self.qpos[ids, 7:] = self.home + self.random.uniform(-spread, spread, (len(ids), len(self.home)))
        self.qvel[ids] = self.action[ids] = self.mean_error[ids] = 0
        self.cycle[ids] = self.random.random(len(ids))
        self.batch.forward(ids)
        self.resample(ids)

    def resample(self, ids: np.ndarray) -> None:
        commands = self.settings["commands"]
        low, high = np.array([commands[axis] for axis in ("vx", "vy", "wz")]).T
        kinds = self.random.choice(len(KINDS), len(ids), p=np.divide(commands["kinds"], sum(commands["kinds"])))
        self.command[ids] = self.random.uniform(low, high, (len(ids), 3)) * KINDS[kinds]

    def sense(self) -> None:
        w, axis = self.qpos[:, 3:4], self.qpos[:, 4:7]
        world = np.stack([self.qvel[:, :3], np.broadcast_to([0.0, 0.0, -1.0], axis.shape)])
        turn = 2 * np.cross(world, axis)
        self.velocity, self.gravity = world + w * turn + np.cross(turn, axis)
        self.feet = self.geoms[:, 1:] - (0, 0, self.radius)
        self.contact = (self.feet[..., 2] < TOUCH).astype(float)
        self.moving = square(self.command) >= 0.1**2

    def observe(self) -> dict[str, np.ndarray]:
        angle = 2 * np.pi * self.cycle
        return {
            "base_ang_vel": self.qvel[:, 3:6],
            "projected_gravity": self.gravity,
            "velocity_commands": self.command,
            "gait_phase": np.stack([np.sin(angle), np.cos(angle)], axis=1) * self.moving[:, None],
            "joint_pos_rel": self.qpos[:, 7:] - self.home,
            "joint_vel_rel": self.qvel[:, 6:],
            "last_action": self.action,
            "base_lin_vel": self.velocity,
            "base_height": self.qpos[:, 2:3],
            "mean_error": self.mean_error,
            "friction": self.friction,
            "foot_contact": self.contact,
        }

    def step(self, action: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gives the rewards, the robots that fell and those whose episodes ended for any reason."""
        settings, physics, control = self.settings, self.settings["physics"], self.settings["control"]
        before, feet = self.action, self.feet
        self.action = action = action.clip(-control["action_clip"], control["action_clip"])
        self.ctrl[:] = self.home + control["action_scale"] * (action + self.late * (before - action))
        self.batch.step(nstep=self.substeps)
        self.cycle += self.dt / settings["gait"]["period"]
        self.age += 1
        self.calls += 1
        self.sense()
        reward = self.reward(before, (self.feet - feet) / self.dt)
        fell = self.gravity[:, 2] > -math.cos(physics["max_tilt"])
        fell |= self.qpos[:, 2] < physics["min_height"] * self.height
        done = fell | (self.age * self.dt >= physics["episode"])

        chance = self.random.random((2, self.envs)) / self.dt
        self.resample(np.flatnonzero(chance[0] * np.mean(settings["commands"]["resample"]) < 1))
        pushed = np.flatnonzero(chance[1] * np.mean(settings["randomise"]["push_every"]) < 1)
        self.qvel[pushed, :6] += settings["randomise"]["push"] * self.random.uniform(-1, 1, (len(pushed), 6))
        if done.any():
            self.reset(np.flatnonzero(done))
            self.age[done] = 0
        self.sense()
        return reward, fell, done

    def reward(self, before: np.ndarray, foot_velocity: np.ndarray) -> np.ndarray:
        gait, spin, angles = self.settings["gait"], self.qvel[:, 3:6], self.qpos[:, 7:] - self.home
        error = self.command - np.hstack([self.velocity[:, :2], spin[:, 2:]])
        self.mean_error += (error - self.mean_error) * self.dt / 0.2
        swing = ((self.cycle[:, None] + self.leads) % 1 - 0.75) / gait["swing"] + 0.5
        swinging = (abs(swing - 0.5) < 0.5) & self.moving[:, None]
        short = np.sin(np.pi * swing) * swinging - self.feet[..., 2] / gait["lift"]
        terms = {
            "track_velocity": np.exp(-4 * square(error[:, :2])),
            "track_velocity_wide": np.exp(-0.7 * square(error[:, :2])),
            "track_mean_velocity": np.exp(-4 * np.sqrt(square(self.mean_error[:, :2]))),
            "track_yaw": np.exp(-4 * error[:, 2] ** 2),
            "track_mean_yaw": np.exp(-4 * abs(self.mean_error[:, 2])),
            "contact_match": abs(self.contact - swinging).mean(1),
            "foot_lift": np.exp(-4 * short**2).mean(1),
            "foot_slip": (self.contact * square(foot_velocity[..., :2])).sum(1),
            "vertical_speed": self.velocity[:, 2] ** 2,
            "roll_pitch_rate": square(spin[:, :2]),
            "tilt": square(self.gravity[:, :2]),
            "height": (self.qpos[:, 2] - self.height) ** 2,
            "splay": (angles**2 * self.job["splay"]).sum(1),
            "stand_still": square(angles) * ~self.moving,
            "joint_limits": abs(angles - angles.clip(*self.soft_limits)).sum(1),
            "power": abs(self.torque * self.qvel[:, 6:]).sum(1),
            "action_rate": square(self.action - before),
        }
        ramp = min(1.0, 0.1 + self.calls / max(1, self.settings["shaping"]["ramp"]))
        weights = {name: w if w > 0 else ramp * w for name, w in self.settings["rewards"].items() if w}
        return self.dt * np.maximum(0, sum(weight * terms[name] for name, weight in weights.items()))
