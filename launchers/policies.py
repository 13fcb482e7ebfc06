"""The exported policy of a RUN, whether or not the run has finished."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sinew.conf import user_code
from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.robot import Robot
from sinew.conf.runs import CONFIG, DEPLOY, find_run, named_checkpoint, run_robot, shipped_models, unfinished_checkpoint
from sinew.conf.settings import build

_exports: list[TemporaryDirectory[str]] = []  # of unfinished runs and imported policies; they are removed at exit


def locate(run: str) -> tuple[Path, dict[str, Any]]:
    """A run's folder and config. Any other policy, named by its folder or its file, has no config."""
    path = Path(run).expanduser().resolve()
    is_ours = (path / CONFIG).is_file() and "command" in read_yaml(path / CONFIG)
    is_shipped = run in shipped_models() and not (path / DEPLOY).is_file()
    if path.exists() and not (is_ours or is_shipped or named_checkpoint(run)):
        return path, {}
    folder = find_run(run)
    return folder, read_yaml(folder / CONFIG)


def find_policy(run: str, robot: Robot | None = None) -> Path:
    """A folder with the policy of a RUN, in Unitree's layout.

    A checkpoint, or a run that has not finished, is exported now. Somebody else's policy is imported, for `robot`.
    """
    folder, config = locate(run)
    if not config and not robot:
        if not (folder / DEPLOY).is_file():
            raise UserError(f"{run} does not say which robot it drives. Add robot=, for example robot=go2.")
        return folder
    if not config and robot:
        from sinew.tasks.policies.importer import import_policy  # our own runs should not wait for ONNX

        import_policy(run, robot).write(imported := _temporary())
        return imported
    if config.get("command") in ("train-loco", "adapt") and (checkpoint := unfinished_checkpoint(run)):
        export_checkpoint(checkpoint, exported := _temporary())
        return exported
    if not (folder / "policy").is_dir():
        raise UserError(f"{run} holds no exported policy and no checkpoint of one. Name a run of train-loco or adapt.")
    return folder / "policy"


def _temporary() -> Path:
    _exports.append(TemporaryDirectory(prefix="sinew-policy-"))
    return Path(_exports[-1].name)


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
