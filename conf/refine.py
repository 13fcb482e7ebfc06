"""Settings of train-rs and collect."""

from dataclasses import dataclass

from sinew.conf.go2 import Source
from sinew.conf.settings import bounded


@dataclass
class Collect(Source):
    robot: str | None = None  # x02, or go2 with source=go2
    seconds: float = bounded(240.0, 2, 3600)  # of motion
    speed: float | None = bounded(None, 0.01, 1)  # top target speed over each joint's limit: 0.68, or 0.2 on hardware
    seed: int = bounded(0, 0)
    out: str | None = None
