"""Settings of `new-robot`."""

from dataclasses import dataclass, field
from pathlib import Path

from sinew.conf.errors import UserError
from sinew.conf.settings import Settings, choice


@dataclass
class NewRobot(Settings):
    file: str | None = None  # an MJCF or a URDF
    out: str | None = None  # the YAML to write; by default, the file's name in the working directory
    feet: list[str] = field(default_factory=list)  # bodies, as in [left_foot,right_foot]; found by default
    forward: str | None = choice(None, "+x", "-x", "+y", "-y", "+z", "-z")  # in the base's frame; found by default
    arms: str = choice("weld", "drive")  # what becomes of the joints that are on no leg

    def check(self) -> None:
        if not self.file:
            raise UserError("Name the model: sinew new-robot FILE, where FILE is an MJCF or a URDF.")
        if not Path(self.file).expanduser().is_file():
            raise UserError(f"There is no model file at {self.file}.")
        if self.out and Path(self.out).suffix.lower() not in (".yaml", ".yml"):
            raise UserError(f"out= names the YAML to write, as in out=my.yaml, not '{self.out}'.")
