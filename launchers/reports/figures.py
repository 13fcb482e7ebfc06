"""What the figures of summary.json and metrics.csv mean, for reports and for MLflow. The most telling come first."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Figure(NamedTuple):
    name: str
    unit: str = ""
    meaning: str = ""

    @property
    def title(self) -> str:
        return f"{self.name}, {self.unit}" if self.unit else self.name


RESULTS = {
    "parity/after": Figure("parity", "%", "How well the adapted policy tracks in shoes, with barefoot as 100"),
    "parity/before": Figure("parity before", "%", "The same, of the policy that was given"),
    "error/after": Figure("error in shoes", "m/s", "How far the adapted policy's mean velocity is from its command"),
    "error/before": Figure("error before", "m/s", "The same, of the policy that was given"),
    "error/bare": Figure("error barefoot", "m/s", "The same, without the shoes"),
    "rmse/refined": Figure("joint error", "rad", "RMSE of the joints' angles, replayed in the RS model"),
    "rmse/calibrated": Figure("joint error calibrated", "rad", "The same, with the fitted parameters alone"),
    "rmse/nominal": Figure("joint error nominal", "rad", "The same, in the model as it was given"),
    "fit/mass": Figure("added mass", "kg", "What the robot carries beyond its model"),
    "fit/delay": Figure("delay", "s", "From a target being sent to the motor following it"),
    "error/planar": Figure("planar error", "m/s", "How far the mean velocity is from its command, over 40 trials"),
    "error/yaw": Figure("yaw error", "rad/s", "The same, of the yaw rate"),
    "falls": Figure("falls", "", "In those trials, or for adapt, while it learned"),
    "box_exits": Figure("box exits", "", "Times that the robot left its box while it learned"),
    "distance_error/2.5": Figure("distance error", "m", "After 20 s at 2.5 m/s"),
    "stairs/success": Figure("stairs climbed", "", "The share of ten trials on 12 cm stairs that got across"),
    "field/stairs_up": Figure("field stairs climbed", "", "The share of five trials that got up the stairs"),
    "gait/clearance": Figure("foot clearance", "m", "The mean peak of a swinging foot"),
    "gait/slip": Figure("foot slip", "m/s", "The mean speed of a foot that is on the ground"),
}
CURVES = {
    "train/velocity_error": Figure("error of velocity", "m/s"),
    "train/rmse": Figure("error of joints", "rad"),
    "reward/mean": Figure("reward"),
    "terrain/level": Figure("terrain level"),
    "episode/falls": Figure("falls a step"),
}


def results(metrics: Mapping[str, Any]) -> list[tuple[Figure, float]]:
    """Those of RESULTS that a summary has. Where it compares several runs, those of each."""
    numbers = {key: value for key, value in metrics.items() if isinstance(value, int | float)}
    found = [(figure, numbers[key]) for key, figure in RESULTS.items() if key in numbers]
    return found or [
        (figure._replace(name=f"{figure.name} ({key.removesuffix(f'/{own}')})"), value)
        for own, figure in RESULTS.items()
        for key, value in numbers.items()
        if key.endswith(f"/{own}") and not key.endswith(f"running/{own}")
    ]


def headline(metrics: Mapping[str, Any]) -> str:
    """The first result in a few characters, or nothing. Of several runs, it is their range."""
    if not (found := results(metrics)):
        return ""
    first = found[0][0]
    values = [value for figure, value in found if figure.meaning == first.meaning]
    ends = dict.fromkeys(f"{value:.{3 if value >= 1 else 2}g}" for value in (min(values), max(values)))
    return f"{' to '.join(ends)} {first.unit}".strip()
