"""The exported policy of a RUN, whether or not the run has finished."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sinew.conf import user_code
from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.runs import CONFIG, DEPLOY, find_run, run_robot, unfinished_checkpoint
from sinew.conf.settings import build

_exports: list[TemporaryDirectory[str]] = []  # of unfinished runs; they are removed at exit


def locate(run: str) -> tuple[Path, dict[str, Any]]:
    """A run's folder and config. A bare folder in Unitree's layout has no config."""
    bare = Path(run).expanduser().resolve()
    if (bare / DEPLOY).is_file():
        return bare, {}
    folder = find_run(run)
    return folder, read_yaml(folder / CONFIG)


def find_policy(run: str) -> Path:
    """A folder with the policy of a RUN. A checkpoint, or a run that has not finished, is exported now."""
    folder, config = locate(run)
    if not config:
        return folder
    if config.get("command") in ("train-loco", "adapt") and (checkpoint := unfinished_checkpoint(run)):
        _exports.append(TemporaryDirectory(prefix="sinew-policy-"))
        export_checkpoint(checkpoint, Path(_exports[-1].name))
        return Path(_exports[-1].name)
    if not (folder / "policy").is_dir():
        raise UserError(f"{run} holds no exported policy and no checkpoint of one. Name a run of train-loco or adapt.")
    return folder / "policy"


def export_checkpoint(checkpoint: Path, out: Path) -> None:
    """Write the policy that a checkpoint of train-loco or adapt holds. Each learner takes seconds to import."""
    folder = find_run(str(checkpoint))
    config = read_yaml(folder / CONFIG)
    user_code.prefer(folder / user_code.CODE)
    if config["command"] == "adapt":
        from sinew.conf.adapt import Adapt
        from sinew.lightning_modules.adapt.method import method_class

        method = method_class(build(Adapt, config))
        method.load_from_checkpoint(checkpoint, map_location="cpu").export().write(out)
    elif config.get("task"):
        from sinew.lightning_modules.any_task import PlainPpo

        PlainPpo.load_from_checkpoint(checkpoint, map_location="cpu").export(out)
    else:
        from sinew.lightning_modules.loco.module import Loco

        Loco.load_from_checkpoint(checkpoint, map_location="cpu").export(out, run_robot(folder))
