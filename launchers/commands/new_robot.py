"""`sinew new-robot`: an MJCF or a URDF becomes a robot YAML, a cleaned MJCF and a picture."""

from dataclasses import asdict
from pathlib import Path

import yaml

from sinew.conf.errors import UserError
from sinew.conf.files import atomic
from sinew.conf.new_robot import NewRobot
from sinew.conf.robot import Robot, load_robot
from sinew.launchers.folder import conclude
from sinew.launchers.reports.picture import draw
from sinew.tasks.robots.from_model.convert import convert
from sinew.tasks.robots.looks import save_looks


def new_robot(settings: NewRobot) -> None:
    file = Path(str(settings.file)).expanduser()
    out = Path(settings.out or f"{file.stem}.yaml").expanduser()
    mjcf, meshes, picture = (out.with_suffix(f".sinew.{kind}") for kind in ("xml", "npz", "png"))
    for path in (out, mjcf, meshes, picture):
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} exists. Name another file with out=.")
    robot, xml, looks, notes = convert(file, out.stem, mjcf.name, settings)
    try:
        if looks:
            save_looks(looks, meshes)
            robot.meshes = meshes.name
        for path, text in ((mjcf, xml), (out, _yaml(robot, notes))):
            with atomic(path) as aside:
                aside.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from None
    print("Guessed, for you to check:", *(f"  {note}" for note in notes), sep="\n")
    metrics = {"joints": len(robot.joints), "feet": len(robot.feet), "height": robot.height, "mjcf": mjcf}
    if draw(load_robot(str(out)), picture.resolve()):
        metrics["picture"] = picture
    conclude(metrics, out, "train-loco", f"robot={out}")


def _yaml(robot: Robot, notes: list[str]) -> str:
    comments = "".join(
        f"# {' '.join(line.split())}\n" for line in ("Written by sinew new-robot, which guessed:", *notes)
    )
    return comments + yaml.safe_dump(asdict(robot), sort_keys=False, default_flow_style=None, width=200)
