"""Runs a policy from its exported files alone, by the rules of Unitree's runner."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.robot import Robot
from sinew.conf.runs import DEPLOY, ONNX
from sinew.conf.user_code import CODE
from sinew.tasks.policies.held import narrowed, read_values
from sinew.tasks.policies.observations import ALWAYS_RUNS, CONSTANT, Observations, Term, joint_subset, motor_gains
from sinew.tasks.robots.driven import DrivenRobot, Reading
from sinew.tasks.robots.plant import into_base, roll_pitch_yaw

TASK = "task.yaml"  # in a policy's code/: the settings that it was trained with
CLOCK_HEAD_START = 2  # steps: the runner's clock ticks once at reset and once before the first call
STANDING = 0.1  # a command whose norm is under this stops the gait clock's signal
CRUISE = "/cruise/"  # starts the names of the nodes of cruise control
DOWN = np.array([0.0, 0.0, -1.0])


class Controller(Observations):
    """Both ends of a policy as `deploy.yaml` gives them: readings to an observation, an action to joint targets.

    Readings, targets, `kp`, `kd` and `home` are in the robot's joint order; observations and actions in the policy's.
    """

    def __init__(self, deploy: Mapping[str, Any], robot: Robot, code: Path | None = None) -> None:
        """`code` is the folder with the terms that no runner knows, if the policy has any."""
        self.deploy, self.code = deploy, code
        self.probe: Callable[[np.ndarray], Mapping[str, np.ndarray]] | None = None  # measures those, given a command
        self.simulated: DrivenRobot | None = None  # gives base_lin_vel, which no sensor does
        motors = list(deploy["joint_ids_map"])
        _check_motors(motors, robot)
        self.joints = np.array([robot.motor_ids.index(motor) for motor in motors])  # policy index -> robot index
        self.inverse = np.argsort(self.joints)
        self.period = float(deploy["step_dt"])
        self.kp, self.kd = (np.array([gains[one] for one in robot.motor_ids], float) for gains in motor_gains(deploy))
        self.default = np.array(deploy["default_joint_pos"], float)
        self.home = self.default[self.inverse]
        ranges = deploy["commands"]["base_velocity"]["ranges"]
        self.limits = np.array([ranges[key] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")], float).T
        action = deploy["actions"]["JointPositionAction"]
        self.scale = np.array(action.get("scale") or 1.0, float)
        self.offset = np.array(action.get("offset") or 0.0, float)
        self.clip = np.array(action["clip"], float).T if action.get("clip") else None
        super().__init__(deploy)
        self._share_frames()
        self.reset()

    def _share_frames(self) -> None:
        """Lay the terms' frames side by side in one array, so that a step scales, clips and shifts them all at once."""
        ends = np.cumsum([term.frames.shape[1] for term in self.terms])
        self.frames = np.zeros((max(len(term.frames) for term in self.terms), ends[-1]), np.float32)
        places = np.arange(self.frames.size).reshape(self.frames.shape)
        self.places = np.empty(self.width, int)  # in that array, of each value of the observation
        self.before, self.after = np.ones((2, ends[-1]))  # the scales on either side of the clip
        self.lowest, self.highest = np.full(ends[-1], -np.inf), np.full(ends[-1], np.inf)
        for term, end, slots in zip(self.terms, ends, self.slots(), strict=True):
            rows, columns = slice(-len(term.frames), None), slice(end - term.frames.shape[1], end)
            term.frames, self.places[slots] = self.frames[rows, columns], places[rows, columns]
            (self.before if term.scale_first else self.after)[columns] = term.scale
            if term.clip is not None:
                self.lowest[columns], self.highest[columns] = term.clip

    @property
    def task_terms(self) -> list[str]:
        """The terms that only the task that trained the policy can measure."""
        return [term.name for term in self.terms if not term.onboard]

    def task_code(self) -> Path:
        if not self.code or not (self.code / TASK).is_file():
            raise UserError(f"The policy observes {', '.join(self.task_terms)}, and lacks its {CODE}/{TASK}.")
        return self.code

    def reset(self) -> None:
        self.action = np.zeros(len(self.joints))
        self.calls = 0

    def observe(self, reading: Reading, command: np.ndarray) -> np.ndarray:
        command = np.minimum(np.maximum(command, self.limits[0]), self.limits[1])
        probed = self.probe(command) if self.probe else {}
        values = [self._measure(term, reading, command) if term.onboard else probed[term.name] for term in self.terms]
        frame = np.minimum(np.maximum(np.concatenate(values) * self.before, self.lowest), self.highest) * self.after
        self.frames[:-1] = self.frames[1:] if self.calls else frame
        self.frames[-1] = frame
        self.calls += 1
        return self.frames.take(self.places)

    def target(self, action: np.ndarray) -> np.ndarray:
        """The joint targets for `action`, which becomes the last action."""
        self.action = action
        target = action * self.scale + self.offset
        return (target if self.clip is None else np.clip(target, *self.clip))[self.inverse]

    def _measure(self, term: Term, reading: Reading, command: np.ndarray) -> np.ndarray:
        if CONSTANT in term.params:
            return np.ravel(term.params[CONSTANT])
        match term.name:
            case "base_ang_vel":
                return reading.gyro
            case "projected_gravity":
                return into_base(reading.quat, DOWN)
            case "base_roll_pitch":
                return roll_pitch_yaw(reading.quat)[:2]
            case "base_lin_vel":
                assert self.simulated, "check_source refuses such a policy on a real robot"
                return self.simulated.velocity
            case "gait_phase":
                return self._clock(term) * (term.params.get(ALWAYS_RUNS) or command @ command >= STANDING**2)
            case "foot_phases":
                return np.outer(self._clock(term)[::-1], (1, -1)).ravel()
            case "joint_pos":
                return reading.joint_pos[self.joints][joint_subset(term.params)]
            case "joint_pos_rel":
                return (reading.joint_pos[self.joints] - self.default)[joint_subset(term.params)]
            case "joint_vel_rel":
                return reading.joint_vel[self.joints][joint_subset(term.params)]
            case "last_action":
                return self.action
        return command

    def _clock(self, term: Term) -> np.ndarray:
        angle = 2 * np.pi * (self.calls + CLOCK_HEAD_START) * self.period / term.params["period"]
        return np.array([np.sin(angle), np.cos(angle)])


class Runner(Controller):
    """A controller with its ONNX graph."""

    def __init__(self, folder: Path, robot: Robot, cruise: bool = True) -> None:
        """Without `cruise`, the graph's cruise control is bypassed."""
        try:
            deploy = read_yaml(folder / DEPLOY)
            super().__init__(narrowed(deploy), robot, folder / CODE)
        except KeyError as error:
            raise UserError(f"{folder / DEPLOY} lacks the key {error}.") from None
        try:
            self.session = _session(folder / ONNX, (folder / ONNX).read_bytes(), cruise)
        except Exception as error:  # its errors share no narrower base
            raise UserError(f"Cannot load {folder / ONNX}: {error}") from None
        self.input = self.session.get_inputs()[0].name
        exported = Observations(deploy)
        if (width := self.session.get_inputs()[0].shape[-1]) != exported.width:
            raise UserError(f"{folder / ONNX} takes {width} values, and its deploy.yaml describes {exported.width}.")
        # What it is given of its held joints stays zero.
        self.given, self.read = np.zeros((1, width), np.float32), read_values(self, exported)
        self.names = [output.name for output in self.session.get_outputs()]
        self.outputs: dict[str, np.ndarray] = {}  # of the last call, by name

    def __call__(self, reading: Reading, command: np.ndarray) -> np.ndarray:
        return self.target(self.act(self.observe(reading, command)))

    def act(self, observation: np.ndarray) -> np.ndarray:
        self.given[0, self.read] = observation
        outputs = self.session.run(None, {self.input: self.given})
        self.outputs = {name: output[0] for name, output in zip(self.names, outputs, strict=True)}
        return outputs[0][0, : len(self.joints)]


def _check_motors(motors: list[int], robot: Robot) -> None:
    if sorted(motors) == sorted(robot.motor_ids):
        return
    if held := [name for name in robot.held if robot.slots.index(name) in motors]:
        raise UserError(f"The policy drives {held[0]}, which {robot.name} holds still. Use new-robot arms=drive.")
    if len(motors) != len(robot.joints):
        raise UserError(f"The policy drives {len(motors)} motors, and {robot.name} has {len(robot.joints)}.")
    raise UserError(
        f"The policy drives the motors {sorted(motors)}, and {robot.name} has {sorted(robot.motor_ids)}. "
        "In the robot's YAML, list motors in the hardware's order, with null for each empty slot."
    )


@lru_cache(maxsize=4)
def _session(path: Path, content: bytes, cruise: bool) -> onnxruntime.InferenceSession:
    """Shared by the runners of one graph, for as long as its file has that `content`."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path if cruise else _without_cruise(path), options, ["CPUExecutionProvider"])


def _without_cruise(path: Path) -> bytes:
    """The last node of cruise control adds its correction to the frames. It passes them on instead."""
    import onnx  # running a graph as it is should not wait for this

    model = onnx.load(path)
    if nodes := [node for node in model.graph.node if node.name.startswith(CRUISE)]:
        nodes[-1].op_type = "Identity"
        del nodes[-1].input[1:]
    return model.SerializeToString()
