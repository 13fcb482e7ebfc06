"""`train-loco`: a robot and an RS model to a policy."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot, load_robot
from sinew.conf.runs import SHIPPED, find_run, run_robot
from sinew.datamodules.isaac import LocoSource
from sinew.datamodules.rollouts import Rollouts
from sinew.launchers.export import write_policy
from sinew.launchers.fit import open_run
from sinew.launchers.worker import Worker
from sinew.lightning_modules.loco import Loco
from sinew.tasks.model import robot_spec
from sinew.tasks.refine.model import FILE, load_rs


def train_loco(settings: TrainLoco) -> None:
    if settings.task:
        from sinew.launchers.task import train_task  # registers every Isaac Lab task, which takes seconds

        train_task(settings)
        return
    robot = run_robot(find_run(settings.resume)) if settings.resume else load_robot(settings.robot)
    robot_spec(robot)
    rs = None if settings.resume else _choose_rs(settings, robot)
    print(f"Training {robot.name}: method={settings.method} preset={settings.preset} terrain={settings.terrain}")
    with open_run(settings, robot) as run:
        if rs:  # the run keeps its own copy, so that it resumes whatever becomes of the original
            (run.folder / "rs").mkdir()
            for name in ("config.yaml", FILE):
                shutil.copyfile(rs / name, run.folder / "rs" / name)
        write_policy(run.fit(build), robot, settings, run.folder / "policy")
        figures = _score(run.folder, robot) if settings.score else {}
        run.finish(figures, "play", f"run={run.folder}")


@contextmanager
def build(settings: TrainLoco, worker: Worker) -> Iterator[tuple[Loco, Rollouts]]:
    from sinew.tasks.loco.env import open_task  # only workers need Isaac Lab

    robot = run_robot(worker.folder)
    rs = load_rs(str(worker.folder / "rs"), robot) if settings.method == "rsr" else None
    with open_task(robot, settings, rs, worker.device, worker.seed) as env:
        module = Loco(env.layout, settings)
        yield module, Rollouts(LocoSource(env), module.act, settings.ppo.rollout)


def _choose_rs(settings: TrainLoco, robot: Robot) -> Path | None:
    """The folder of the RS model to train in. Without one, `rsr` becomes `eiwm`."""
    named = settings.rs if settings.rs and settings.rs.lower() != "none" else None
    if settings.method != "rsr":
        if named and named != robot.rs:
            raise UserError(f"Only method=rsr trains in an RS model, so method={settings.method} would ignore rs=.")
        settings.rs = "none"
        return None
    if named is None:
        print(f"There is no RS model for {robot.name} here, so this run is method=eiwm. `sinew train-rs` makes one.")
        settings.method, settings.rs = "eiwm", "none"
        return None
    load_rs(named, robot)
    folder = find_run(named)
    print(f"Training in the {'shipped ' * folder.is_relative_to(SHIPPED.resolve())}RS model {named}.")
    return folder


def _score(folder: Path, robot: Robot) -> dict[str, float]:
    from sinew.launchers.evaluate.score import score  # these are slow to import, and not needed until the end
    from sinew.launchers.evaluate.video import record

    print("Scoring the exported policy on a simulated robot that it was not trained on.")
    record(folder / "policy", robot, folder / "report" / "video.mp4")
    return score(folder / "policy", robot, folder / "report")
