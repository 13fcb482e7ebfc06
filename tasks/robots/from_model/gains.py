"""Each motor's limits and gains: the model's where they are plausible, and otherwise guessed from the robot's size."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Held, Joint
from sinew.tasks.robots.from_model.drives import Motor
from sinew.tasks.robots.from_model.skeleton import Link, Skeleton
from sinew.tasks.robots.from_model.stance import Stance


class Scale(NamedTuple):
    """A group's gains and torque, per N m of load: the weight on one leg in mid-stride, times the standing height."""

    kp: float
    effort: float
    lag: float  # s, kd / kp for a robot 1 m tall


# Close to the ratios of the Go2 and the X02, on which the presets were tuned.
BIPED = {"hip": Scale(0.38, 0.2, 0.022), "knee": Scale(0.38, 0.25, 0.022), "ankle": Scale(0.11, 0.11, 0.036)}
MANY_LEGS = {"hip": Scale(0.9, 1.1, 0.09), "knee": Scale(1.8, 2.0, 0.09), "ankle": Scale(0.3, 0.5, 0.09)}
DAMPING_RATIO = 0.1  # at least, with the limb in the air
SATURATION = 0.25  # rad; with guessed gains, the motor's limit is reached no sooner than at this error
HOLDING = 2.0  # factor on the gains of a joint that only holds still
TRUNK = 0.2  # share of the robot's mass, from which what a joint carries is a trunk and not an arm
# What is plausible in a model:
STRONGEST_BIPED, STRONGEST = 2.5, 6.0  # efforts, in loads
SPEEDS, ROUND_SPEED = (2.0, 150.0), 100.0  # rad/s; the last is a common placeholder
SOFTEST = 0.2  # share of the kp that would be guessed
EARLIEST_SATURATION = 0.03  # rad


class Gains:
    """Gathers what it believes and what it guesses, for `notes`."""

    def __init__(self, skeleton: Skeleton, height: float) -> None:
        self.skeleton, self.height = skeleton, height
        self.scales = BIPED if len(skeleton.legs) == 2 else MANY_LEGS
        self.load = 9.81 * skeleton.mass / (len(skeleton.legs) / 2) * height
        self.remarks: dict[str, list[str]] = defaultdict(list)  # the joints that each applies to

    def driven(self, stance: Stance, home: np.ndarray) -> list[Joint]:
        joints, links, torques = [], self.skeleton.links[1:], abs(stance.holding(home))
        for link, angle, torque, inertia in zip(links, home, torques, stance.model.dof_M0[6:], strict=True):
            hinge, (part, group) = link.hinge, self._role(stance, link)
            effort = self._effort(hinge.name, hinge.motor, max(self.scales[part].effort * self.load, 2.5 * torque))
            if effort < torque:
                raise UserError(
                    f"'{hinge.name}' needs {torque:.3g} N m to hold up its {self.skeleton.mass:.3g} kg, and is limited "
                    f"to {effort:.3g}. Correct the limit or the masses, or remove the limit to have it guessed."
                )
            kp, kd = self._gains(hinge.name, hinge.motor, self.scales[part], effort, inertia, hinge.damping)
            joints.append(Joint(group, float(angle), kp, kd, effort, self._speed(hinge.name, hinge.motor)))
        return joints

    def held(self) -> dict[str, Held]:
        held = {}
        for name, (angle, motor, carried) in self.skeleton.welded.items():
            scale = self.scales["hip" if carried > TRUNK * self.skeleton.mass else "ankle"]
            effort = self._effort(name, motor, HOLDING * scale.effort * self.load)
            held[name] = Held(round(angle, 4), *self._gains(name, motor, scale._replace(kp=HOLDING * scale.kp), effort))
        return held

    def notes(self) -> list[str]:
        every = len(self.skeleton.hinges) + len(self.skeleton.welded)
        return [
            f"{remark}, for {'every joint' if len(names) == every else ', '.join(names)}"
            for remark, names in self.remarks.items()
        ]

    def _effort(self, name: str, motor: Motor, guess: float) -> float:
        if motor.effort and motor.effort <= self.load * (STRONGEST_BIPED if self.scales is BIPED else STRONGEST):
            return motor.effort
        why = f"the model's {motor.effort:g} N m is not plausible" if motor.effort else "the model gives none"
        self.remarks[f"effort: guessed from its weight, since {why}"].append(name)
        return rounded(guess)

    def _speed(self, name: str, motor: Motor) -> float:
        if motor.speed and SPEEDS[0] <= motor.speed < SPEEDS[1] and motor.speed != ROUND_SPEED:
            return motor.speed
        why = f"the model's {motor.speed:g} is not plausible" if motor.speed else "the model gives none"
        self.remarks[f"speed: {Joint.speed:g} rad/s, since {why}"].append(name)
        return Joint.speed

    def _gains(
        self, name: str, motor: Motor, scale: Scale, effort: float, inertia: float = 0.0, damping: float = 0.0
    ) -> tuple[float, float]:
        kp = rounded(min(scale.kp * self.load, effort / SATURATION))
        is_believed = bool(motor.kp and SOFTEST * kp <= motor.kp <= effort / EARLIEST_SATURATION)
        if motor.kp and is_believed:
            kp = float(f"{motor.kp:.4g}")
            self.remarks["kp: that of the model's servo"].append(name)
            if motor.kd:
                return kp, float(f"{motor.kd:.4g}")
        else:
            why = f", since the model's {motor.kp:g} is not plausible" if motor.kp else ""
            self.remarks[f"kp: guessed from its weight and height{why}"].append(name)
        kd = max(scale.lag * np.sqrt(self.height) * kp, 2 * DAMPING_RATIO * np.sqrt(kp * inertia))
        self.remarks["kd: guessed from kp, its height and inertia"].append(name)
        return kp, rounded(max(kd - damping, kd / 4))  # the model's own damping does part of the job

    def _role(self, stance: Stance, link: Link) -> tuple[str, str]:
        """The part whose gains a link's hinge takes, and the group that it is reported under."""
        for leg, knee in zip(self.skeleton.legs, stance.knees, strict=True):
            if link in leg:
                part = ("hip", "knee", "ankle")[np.sign(leg.index(link) - leg.index(knee)) + 1]
                three_links = len(leg) == 3 and knee is leg[2] and len(stance.knees) > 2
                return part, ("hip", "thigh", "calf")[leg.index(link)] if three_links else part
        return ("hip", "waist") if self._carried(link) > TRUNK * self.skeleton.mass else ("ankle", "arm")

    def _carried(self, link: Link) -> float:
        return link.mass + sum(self._carried(child) for child in self.skeleton.links if child.parent is link)


def rounded(value: float) -> float:
    return float(f"{value:.2g}")
