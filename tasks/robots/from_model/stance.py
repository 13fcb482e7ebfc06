"""The standing pose."""

from collections.abc import Iterator

import mujoco
import numpy as np
from scipy.optimize import least_squares

from sinew.conf.errors import UserError
from sinew.tasks.robots.from_model.feet import pitching
from sinew.tasks.robots.from_model.skeleton import Skeleton, foot_geom

BIPED_CROUCHES, CROUCHES = (0.94, 0.97), (0.73, 0.85)  # shares of the legs' full reach at which a robot stands
EASE = 0.6  # share of a motor's effort that standing should take, at most
LEVELLING = 0.35  # rad by which a keyframe's joints may move to make it stand
TOLERANCE = 0.02  # share of a leg's length within which feet count as level, or as mirrored


class Stance:
    """The skeleton's kinematics, with the base level at the origin."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self.model = skeleton.spec().compile()
        self.data = mujoco.MjData(self.model)
        self.geoms = [self.model.geom(foot_geom(leg[-1])).id for leg in skeleton.legs]
        self.flat = self.model.geom_type[self.geoms] == mujoco.mjtGeom.mjGEOM_BOX
        self.radii = self.model.geom_size[self.geoms, np.where(self.flat, 2, 0)]
        ends = self.feet(np.zeros(len(skeleton.hinges)))
        self.paths = [
            np.array([*(link.origin for link in leg), end]) for leg, end in zip(skeleton.legs, ends, strict=True)
        ]
        self.length = float(np.mean([np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in self.paths]))
        # A knee is the hinge that is furthest from both ends of its leg.
        self.knees = [
            leg[np.minimum(*(np.linalg.norm(path[:-1] - path[end], axis=1) for end in (0, -1))).argmax()]
            for leg, path in zip(skeleton.legs, self.paths, strict=True)
        ]
        self.low, self.high = np.array([hinge.range for hinge in skeleton.hinges]).T

    def feet(self, angles: np.ndarray) -> np.ndarray:
        """The centre of each foot. Leaves `data` in this pose."""
        self.data.qpos[7:] = angles
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        return self.data.geom_xpos[self.geoms]

    def height(self, angles: np.ndarray) -> float:
        return float((self.radii - self.feet(angles)[:, 2]).max())

    @property
    def centre(self) -> np.ndarray:
        """Of mass, in the last pose."""
        return self.data.subtree_com[1].copy()

    def holding(self, angles: np.ndarray) -> np.ndarray:
        """The torque of each hinge while the feet share the weight. A sole presses right under the centre of mass."""
        jacobian, lift = np.zeros((3, self.model.nv)), np.zeros(self.model.nv)
        points = self.feet(angles)
        points[self.flat, 0] += self.centre[0] - points[:, 0].mean()
        for geom, point in zip(self.geoms, points, strict=True):
            mujoco.mj_jac(self.model, self.data, jacobian, None, point, self.model.geom_bodyid[geom])
            lift += jacobian[2] * 9.81 * self.skeleton.mass / len(self.geoms)
        mujoco.mj_forward(self.model, self.data)
        return (self.data.qfrc_bias - lift)[6:]

    def home(self, notes: list[str]) -> np.ndarray:
        """The first pose that stands and that the motors hold with ease, or else the one that strains them least."""
        poses, fault = [], None
        efforts = np.array([hinge.motor.effort or np.inf for hinge in self.skeleton.hinges])
        for angles, note in self._candidates():
            if not (fault := self._fault(angles)):
                poses.append(((abs(self.holding(angles)) / efforts).max(), angles, note))
                if poses[-1][0] < (1 if "keyframe '" in note else EASE):
                    poses = poses[-1:]
                    break
        if not poses:
            raise UserError(f"no standing pose was found: {fault}. Add a keyframe in which it stands, or name feet=.")
        _, angles, note = min(poses, key=lambda pose: pose[0])
        notes.append(f"pose: {note}")
        return angles

    def _candidates(self) -> Iterator[tuple[np.ndarray, str]]:
        """Keyframes with bent knees, as they are and levelled. Then poses that are solved, ever easier to hold."""
        start = self._start()
        reach = self.height(self._solve(start, 3 * self.length, pull=0.1))
        for name, angles in self.skeleton.keyframes.items():
            if 0.45 * reach < self.height(angles) < 0.985 * reach:
                yield angles, f"the keyframe '{name}'"
                levelled = self._solve(angles, self.height(angles), pull=10, keep_feet=True)
                if abs(levelled - angles).max() < LEVELLING:
                    yield levelled, f"the keyframe '{name}', levelled"
        passed = ", since no keyframe stands on bent knees" if self.skeleton.keyframes else ""
        for crouch in BIPED_CROUCHES if len(self.geoms) == 2 else CROUCHES:
            for back in (0.0, 0.5, 0.8) if self.flat.any() else (0.0,):
                where = "toward the ankles" if back else "over the feet"
                note = f"solved, at {crouch:.0%} of the legs' reach with the weight {where}{passed}"
                yield self._solve(start, crouch * reach, pull=10, back=back), note

    def _start(self) -> np.ndarray:
        """Near zero, with each knee bent the way that its range or its shape suggests, or else the usual way."""
        inside = (self.low <= 0) & (self.high >= 0)
        middle = (np.clip(self.low, -np.pi, np.pi) + np.clip(self.high, -np.pi, np.pi)) / 2
        angles = np.where(inside, 0, middle)
        for leg, path, knee in zip(self.skeleton.legs, self.paths, self.knees, strict=True):
            joint, swinging = self.skeleton.joint(knee), pitching(leg)
            if not inside[joint] or knee not in swinging[1:]:
                continue
            # Positive about y takes the foot back, so that the knee points forward.
            bend = np.cross(knee.origin - swinging[0].origin, path[-1] - knee.origin)[1] / self.length**2
            forward = np.sign(bend) if abs(bend) > 0.02 else 1 if len(self.geoms) == 2 else -1
            angles[joint] = np.sign(middle[joint] if abs(middle[joint]) > 0.3 else forward * knee.hinge.axis[1])
            hip = swinging[0]
            angles[self.skeleton.joint(hip)] -= angles[joint] / 2 * np.sign(knee.hinge.axis @ hip.hinge.axis)
        return angles

    def _solve(
        self, start: np.ndarray, height: float, pull: float, back: float = 0.0, keep_feet: bool = False
    ) -> np.ndarray:
        """Feet `height` under the base and below their hips, soles flat, and the weight over their middle.

        `back` moves the weight that share of the way to the ankles. `keep_feet` leaves the feet spread as in `start`.
        """
        margin = 0.06 * np.minimum(self.high - self.low, 2 * np.pi)  # training penalises the last 5% of a range
        low, high = self.low + margin, self.high - margin
        spots = self.feet(np.clip(start, low, high))[:, :2]
        for spot, leg in zip(spots, self.skeleton.legs, strict=True):
            if len(swinging := pitching(leg)) >= 2 and not keep_feet:
                spot[0] = swinging[0].origin[0]
        spots[:, 0] -= spots[:, 0].mean()
        if back:
            spots[:, 0] += back * (self.model.geom_pos[self.geoms, 0] * self.flat)
        free = [link for leg in self.skeleton.legs for link in pitching(leg)] + self.knees
        stiffness = np.array([0.01 if link in free else 0.2 for link in self.skeleton.links[1:]])

        def residuals(angles: np.ndarray) -> np.ndarray:
            feet = self.feet(angles)
            across = feet[:, :2] - spots - (self.data.subtree_com[1, 0], 0)
            down = pull * (feet[:, 2] - self.radii + height)
            tilts = self.data.geom_xmat[self.geoms][self.flat][:, [2, 5, 3]]  # pitch, roll and yaw
            distances = np.r_[across.ravel(), down] / self.length
            return np.r_[distances, (tilts * (5, 5, 0.5)).ravel(), stiffness * (angles - start)]

        return least_squares(residuals, np.clip(start, low, high), bounds=(low, high), max_nfev=100).x

    def _fault(self, angles: np.ndarray) -> str | None:
        """Why the robot would not stand in this pose."""
        feet = self.feet(angles)
        extent = np.where(self.flat, self.model.geom_size[self.geoms, 0], 0.1 * self.length)
        if (angles < self.low - 1e-6).any() or (angles > self.high + 1e-6).any():
            return "a joint is out of range"
        if np.ptp(feet[:, 2] - self.radii) > TOLERANCE * self.length or self.height(angles) < 0.1 * self.length:
            return "the feet do not reach one floor under the base"
        if (self.data.geom_xmat[self.geoms, 8][self.flat] < np.cos(0.05)).any():
            return "the soles are not flat"
        if not (feet[:, 0] - extent).min() < self.data.subtree_com[1, 0] < (feet[:, 0] + extent).max():
            return "the weight is not over the feet"
        return None
