"""Settings of `export` and `ui`."""

from dataclasses import dataclass
from typing import ClassVar

from sinew.conf.settings import Settings, bounded


@dataclass
class Export(Settings):
    run: str = "go2"  # a run folder, an MLflow run id, a shipped model or somebody else's policy
    robot: str | None = None  # that such a policy drives
    out: str | None = None  # a new folder; by default one under runs/


@dataclass
class Ui(Settings):
    HOST: ClassVar[str] = "127.0.0.1"

    port: int = bounded(5000, 1, 65535)
