"""Commands that practise every direction and speed while the robot stays inside a box."""

import math

import numpy as np

from sinew.conf.adapt import Box

CANDIDATES = 12  # waypoints drawn in search of one far enough away to reach cruise speed
LOOK_AHEAD = 0.6  # s
REVERSAL = 0.5  # s that a robot is given to turn back
STOPPING = 0.5  # s at its present velocity, and
GUARD = 0.15  # m more, that a robot needs to stop in
BOLTING = 0.6  # s that are looked ahead, for a robot that should be stopping
WARY, FORGETTING = 0.3, 60.0  # m that the box shrinks by after such a stop, and s over which it grows back
# A robot that tracks badly is slow to stop. It is taken to coast for this long, and longer for each m/s of its error.
COASTING, COASTING_PER_ERROR = 0.25, 1.2  # s, and s / (m/s)
# Beyond a usual error, it is also kept farther from the edge, and asked for less speed: some bolt if hurried.
USUAL_ERROR, WORST_ERROR = 0.3, 0.6  # m/s
MOST_CAUTION, LEAST_SPEED = 0.25, 0.6  # m, and a share of the limits, at the worst error
UNRULY = 10  # stops, after which it is kept that far from the edge for good
NEW_FEET_ERROR, OWN_FEET_ERROR = 0.5, 0.2  # m/s, that is assumed at the start
TRUSTING = 15.0  # s over which the error is averaged
SMOOTHING = 0.2  # s; takes the sway of the gait out of the measured velocity
STEADYING = 0.4  # s of standing after a wobble
RETURN_SPEED = 0.5  # m/s
DRIFT_GAIN = 1.5  # m/s of command for each m/s of velocity error, on the way back from the edge
STEERING = 1.0  # rad/s for each rad off the heading


class SafeBox:
    """Steers on the measured position at every step. The box is centred on the origin, with its length along x."""

    def __init__(
        self, box: Box, period: float, ranges: np.ndarray, random: np.random.Generator, new_feet: bool = True
    ) -> None:
        """`ranges` (2, 3) holds the lowest and the highest command that the policy takes."""
        self.box, self.period, self.random = box, period, random
        self.limits = command_limits(box, ranges)
        self.half = np.array([box.half_length, box.half_width])
        self.leg, self.wariness = 0, np.zeros(2)
        self.error, self.stops = NEW_FEET_ERROR if new_feet else OWN_FEET_ERROR, 0
        self.reset()

    def reset(self) -> None:
        self.velocity = np.zeros(2)  # world frame
        self.waypoint, self.speed, self.heading = np.zeros(2), 0.0, 0.0
        self.time, self.last = math.inf, np.zeros(3)
        self.returning, self.steadying = False, 0.0  # the second is in s that are left

    def halt(self) -> None:
        """Command a stand until the next reset."""
        self.steadying = math.inf

    def steady(self, tilt: float) -> bool:
        """Have a robot that wobbles stand for a moment, as a person would. Gives whether that starts now."""
        if tilt < self.box.wobble:
            return False
        starts, self.steadying = self.steadying <= 0, max(self.steadying, STEADYING)
        self.leg += starts
        return starts

    @property
    def coasting(self) -> float:
        return COASTING + COASTING_PER_ERROR * self.error

    @property
    def distrust(self) -> float:
        return min(max((self.error - USUAL_ERROR) / (WORST_ERROR - USUAL_ERROR), 0.0), 1.0)

    @property
    def is_unruly(self) -> bool:
        return self.stops >= UNRULY

    def edge(self, drift: float) -> np.ndarray:
        """The half sizes that the robot may count on."""
        return self.half - drift - MOST_CAUTION * (1 if self.is_unruly else self.distrust)

    def outside(self, position: np.ndarray) -> bool:
        return bool((abs(position[:2]) > self.half).any())

    def lost(self, position: np.ndarray, drift: float = 0.0) -> bool:
        """The robot is on its way out, and has just room to stop. The box then shrinks along that axis."""
        edge = self.edge(drift) - GUARD
        beyond = abs(position[:2] + self.coasting * self.velocity) > edge
        if self.returning and self.time > REVERSAL:  # it has had time to turn back
            beyond |= abs(position[:2] + STOPPING * self.velocity) > edge - self.wariness
        outward = self.velocity * np.sign(position[:2]) > 0.05
        if lost := bool((beyond & outward).any()):
            self.wariness[beyond & outward] = WARY
            self.stops += 1
        return lost

    def bolting(self, position: np.ndarray, drift: float = 0.0) -> bool:
        """Whether a robot that has been told to stand will cross the edge all the same."""
        return bool((abs(position[:2] + BOLTING * self.velocity) > self.edge(drift) - GUARD).any())

    def command(self, position: np.ndarray, yaw: float, velocity: np.ndarray, drift: float = 0.0) -> np.ndarray:
        """vx, vy and yaw rate. `velocity` is in the base's frame, and `drift` bounds the error of `position`."""
        position = position[:2]
        to_world = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
        self.velocity += (to_world @ velocity[:2] - self.velocity) * min(1.0, self.period / SMOOTHING)
        self.error += (math.dist(to_world @ self.last[:2], self.velocity) - self.error) * self.period / TRUSTING
        self.time += self.period
        self.wariness *= 1 - self.period / FORGETTING
        if self.steadying > 0:
            self.steadying -= self.period
            self.time, self.last, self.returning = math.inf, np.zeros(3), False
            return self.last
        room = np.maximum(self.edge(drift) - self.wariness - self.box.margin, 0.1)
        overrun = (abs(position + max(LOOK_AHEAD, self.coasting) * self.velocity) - room).max()
        if overrun > self.box.margin / 3 and not self.returning:
            self._start(np.zeros(2), RETURN_SPEED, math.atan2(-position[1], -position[0]), returning=True)
        if self.returning:
            done = overrun < 0 and (abs(position) < room).all()
        else:
            done = self.time > self.box.leg or math.dist(position, self.waypoint) < self.speed * LOOK_AHEAD / 2
        if done:
            self._draw(position, yaw, room)

        wanted = (self.waypoint - position) * self.speed / max(math.dist(position, self.waypoint), 1e-6)
        if self.returning:
            wanted += DRIFT_GAIN * (wanted - self.velocity)
        turn = STEERING * math.remainder(self.heading - yaw, math.tau)
        fastest = self.box.fastest * (1 - (1 - LEAST_SPEED) * self.distrust)
        change = np.clip([*(wanted @ to_world).clip(-fastest, fastest), turn], *self.limits) - self.last
        self.last = self.last + change.clip(-self.box.acceleration * self.period, self.box.acceleration * self.period)
        return self.last

    def _draw(self, position: np.ndarray, yaw: float, room: np.ndarray) -> None:
        speed = self.random.uniform(self.box.slowest, self.box.fastest)
        points = self.random.uniform(-room, room, (CANDIDATES, 2))
        reach = np.minimum(np.linalg.norm(points - position, axis=1), speed * (self.box.leg + LOOK_AHEAD / 2))
        # Half of the legs keep their heading, since most walking is straight.
        turn = self.random.uniform(-1, 1) * self.random.integers(2)
        self._start(points[reach.argmax()], speed, yaw + turn, returning=False)

    def _start(self, waypoint: np.ndarray, speed: float, heading: float, *, returning: bool) -> None:
        self.waypoint, self.speed, self.heading, self.returning = waypoint, speed, heading, returning
        self.time = 0.0
        self.leg += 1


def command_limits(box: Box, ranges: np.ndarray) -> np.ndarray:
    """(2, 3): the box's limits, within the policy's own."""
    highest = np.array([box.fastest, box.sideways, box.turn])
    return np.clip([-highest, highest], *ranges)
