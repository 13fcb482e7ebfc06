"""`sinew train-loco`: a robot and an RS model to a policy."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from lightning import LightningDataModule

from sinew.conf import user_code
from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot, load_robot
from sinew.conf.runs import CHECKPOINT, CONFIG, SHIPPED, find_run, run_robot
from sinew.launchers.fit import open_run
from sinew.launchers.policies import export_checkpoint
from sinew.launchers.reports.page import write_report
from sinew.launchers.warm_start import initial_weights, save_initial_weights
from sinew.launchers.worker import Worker
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.robots.model import robot_spec
from sinew.tasks.rs.model import FILE, RsModel, load_rs
from sinew.tasks.velocity.layout import Layout, widths_are_declared


def train_loco(settings: TrainLoco) -> None:
    if settings.task:
        from sinew.launchers.commands.train_task import train_task  # registers every Isaac Lab task: seconds

        train_task(settings)
        return
    robot = run_robot(find_run(settings.resume)) if settings.resume else load_robot(settings.robot)
    _check_mass(settings, robot)
    rs, weights = None if settings.resume else _choose_rs(settings, robot), initial_weights(settings)
    if weights and widths_are_declared(settings):
        Loco(settings, Layout.of(robot, settings)).warm_start(weights)  # refuses other shapes before the run is made
    if not settings.resume:
        user_code.check_parameters(settings.calls())

    def save_inputs(folder: Path) -> None:
        save_initial_weights(weights, folder)
        if rs:  # the run keeps its own copy, so that it resumes whatever becomes of the original
            rs.save(folder / "rs" / FILE)
            shutil.copyfile(find_run(str(settings.rs)) / CONFIG, folder / "rs" / CONFIG)

    print(f"Training {robot.name}: method={settings.method} preset={settings.preset} terrain={settings.terrain}")
    with open_run(settings, robot, save_inputs) as run:
        run.fit(build)
        export_checkpoint(run.folder / CHECKPOINT, run.folder / "policy")
        metrics = _score(run.folder, robot, settings.terrain) if settings.score else {}
        trained = f"Trained with method={settings.method} on {settings.terrain} ground, for {run.steps:,} steps."
        scored = " The scores are of its export, on a simulated robot that it was not trained on." * settings.score
        write_report(run.folder, f"A policy for {robot.name}", trained + scored, metrics)
        run.finish(metrics, "play", f"run={run.folder}")


@contextmanager
def build(settings: TrainLoco, worker: Worker) -> Iterator[tuple[Loco, LightningDataModule]]:
    from sinew.datamodules.velocity import VelocityDataModule  # only workers need Isaac Lab

    own_rs = replace(settings, rs=str(worker.folder / "rs"))
    data = VelocityDataModule(own_rs, run_robot(worker.folder), worker.device, worker.seed)
    yield Loco(settings, data.layout), data


def _check_mass(settings: TrainLoco, robot: Robot) -> None:
    model = robot_spec(robot).compile()
    if -settings.randomise.mass[0] >= (mass := model.body_mass.sum()):
        raise UserError(f"randomise.mass would take away more than the {mass:.3g} kg that {robot.name} weighs.")


def _choose_rs(settings: TrainLoco, robot: Robot) -> RsModel | None:
    """The RS model to train in. Without one, `rsr` becomes `eiwm`."""
    if settings.method != "rsr":
        if settings.has_rs and settings.rs != robot.rs:
            raise UserError(f"Only method=rsr trains in an RS model, so method={settings.method} would ignore rs=.")
        settings.rs = "none"
        return None
    if not settings.has_rs:
        print(f"There is no RS model for {robot.name} here, so this run is method=eiwm. `sinew train-rs` makes one.")
        settings.method, settings.rs = "eiwm", "none"
        return None
    rs = load_rs(str(settings.rs), robot)
    shipped = find_run(str(settings.rs)).is_relative_to(SHIPPED.resolve())
    print(f"Training in the {'shipped ' * shipped}RS model {settings.rs}.")
    return rs


def _score(folder: Path, robot: Robot, terrain: str | None) -> dict[str, float]:
    from sinew.launchers.reports.plots import draw_trials  # these are slow to import, and not needed until the end
    from sinew.launchers.reports.video import TOUR, film
    from sinew.tasks.evaluation.protocols import showcase, trained_for
    from sinew.tasks.evaluation.score import measure, run_protocols
    from sinew.tasks.evaluation.trial import Subject

    print("Scoring the exported policy on a simulated robot that it was not trained on.")
    subject = Subject(folder / "policy", robot)
    film({"": subject}, folder / "report" / "video.mp4", showcase(robot, terrain) or TOUR)
    traces = run_protocols(subject, trained_for(robot, terrain))
    draw_trials({robot.name: traces}, robot, folder / "report")
    return measure(traces, robot)
