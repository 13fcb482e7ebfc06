"""What a trial keeps of each step. It copies MuJoCo's arrays as they are, and works out the rest once, at the end."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from sinew.tasks.robots.plant import Plant, into_base, roll_pitch_yaw

FIELDS = ("qpos", "qvel", "xpos", "xmat", "qfrc_actuator")  # of the data


class Record:
    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        self.live = {name: getattr(plant.data, name) for name in FIELDS} | {"limits": plant.model.jnt_actfrcrange}
        self.states: dict[str, list[np.ndarray]] = {name: [] for name in self.live}
        self.given: dict[str, list[np.ndarray]] = defaultdict(list)
        self.touching: list[np.ndarray] = []  # pairs of geoms

    def add(self, outputs: Mapping[str, np.ndarray], **values: np.ndarray) -> None:
        """The plant's state now, with these values and the policy's outputs."""
        for name, array in self.live.items():
            self.states[name].append(array.copy())
        self.touching.append(self.plant.data.contact.geom.copy())
        for name, value in values.items():
            self.given[name].append(value)
        for name, value in outputs.items():
            self.given[f"output/{name}"].append(value)

    def rows(self) -> dict[str, np.ndarray]:
        plant, model = self.plant, self.plant.model
        qpos, qvel, origins, axes, torque, limits = (np.array(rows) for rows in self.states.values())
        feet = [model.body(foot.body).id for foot in plant.robot.feet]
        steps = np.repeat(np.arange(len(qpos)), [len(pairs) for pairs in self.touching])
        touches = np.zeros((len(qpos), model.nbody), bool)
        touches[steps[:, None], model.body_weldid[model.geom_bodyid[np.concatenate(self.touching)]]] = True
        rows = {
            "qpos": qpos,
            "joint_pos": qpos[:, plant.qpos_ids],
            "velocity": np.array(list(map(into_base, qpos[:, 3:7], qvel[:, :3]))),
            "yaw_rate": qvel[:, 5],
            "at_limits": plant.at_limits(torque, limits, qvel),
            "foot_origin": origins[:, feet],
            "foot_axes": axes[:, feet],
            "contact": touches[:, feet],
            "pitch": roll_pitch_yaw(qpos[:, 3:7].T)[1],
            **self.given,
        }
        return {name: np.nan_to_num(values, posinf=0, neginf=0) for name, values in rows.items()}
