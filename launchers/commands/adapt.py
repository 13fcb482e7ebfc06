"""`sinew adapt`: a policy and a changed robot to an adapted policy."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sinew.conf import user_code
from sinew.conf.adapt import Adapt
from sinew.conf.robot import Robot, load_robot
from sinew.conf.runs import CHECKPOINT, FROZEN, find_run, run_robot
from sinew.datamodules.walks import LiveWalks, Walks
from sinew.launchers.fit import Run, open_run
from sinew.launchers.policies import export_checkpoint, find_policy, locate
from sinew.launchers.reports.adaptation import draw_path, practice, regressions, score_adaptation
from sinew.launchers.reports.page import write_report
from sinew.launchers.warm_start import initial_weights, save_initial_weights
from sinew.launchers.worker import Worker
from sinew.lightning_modules.adapt.method import Adaptation, method_class
from sinew.tasks.driving import check_source, open_robot
from sinew.tasks.evaluation.parity import walk_barefoot
from sinew.tasks.hardware.gate import Act
from sinew.tasks.policies.importer import import_policy
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.shoes import shoe_edit
from sinew.tasks.safebox.walk import Walk


def adapt(settings: Adapt) -> None:
    robot, name = _inputs(settings)
    shoe_edit(settings.shoe, robot)
    policy = import_policy(name, robot)
    check_source(settings, robot, policy.controller(robot))
    weights = initial_weights(settings)
    if settings.method_class:  # refuses a policy or weights that the method cannot use
        method_class(settings)(settings, policy, robot).warm_start(weights or {})  # type: ignore[call-arg]
    bare = walk_barefoot(policy, robot, str(settings.policy))
    print(f"Barefoot, it tracks its commands to {bare.error:.3f} m/s.")
    print(f"Adapting {robot.name}: shoe={settings.shoe} method={settings.method} source={settings.source}", flush=True)

    def save_inputs(folder: Path) -> None:
        policy.write(folder / FROZEN)
        save_initial_weights(weights, folder)

    with open_run(settings, robot, save_inputs) as run:
        counts = {"steps": 0, "falls": 0, "box_exits": 0, "box_stops": 0}
        if settings.method_class:
            walked = run.fit(build)[(LiveWalks if settings.on_hardware else Walks).__qualname__]
            counts = walked["counts"]
            export_checkpoint(run.folder / CHECKPOINT, run.folder / "policy")
            draw_path(walked["path"].numpy(), settings.box, not settings.on_hardware, run.folder / "report/path.png")
        else:
            policy.write(run.folder / "policy")
        _finish(run, settings, score_adaptation(run.folder, robot, settings, bare) | counts | practice(run.rows))


@contextmanager
def build(settings: Adapt, worker: Worker) -> Iterator[tuple[Adaptation, Walks]]:
    robot = run_robot(worker.folder)
    policy = import_policy(str(worker.folder / FROZEN), robot)
    learner, controller = method_class(settings)(settings, policy, robot), policy.controller(robot)  # type: ignore[call-arg]
    with ExitStack() as stack:
        edits, act, log = [shoe_edit(settings.shoe, robot)], None, None
        if settings.on_hardware:
            from sinew.datamodules.logs.write import streaming_log  # a simulated run should not wait for Polars

            edits, act = _rehearsal(settings, worker.folder, robot, edits)
            earlier = len(list(worker.folder.glob("logs/walk*.csv")))
            log = stack.enter_context(streaming_log(worker.folder / f"logs/walk{earlier + 1}.csv", robot))
        driven = stack.enter_context(open_robot(settings, robot, controller, act, edits=edits, log=log))
        walk = Walk(driven, controller, settings.box, np.random.default_rng(worker.seed))
        arguments = walk, learner.behave, learner.rollout, settings.budget
        yield learner, stack.enter_context(LiveWalks(*arguments).running()) if driven.real_time else Walks(*arguments)


def _rehearsal(settings: Adapt, folder: Path, robot: Robot, shod: list[Edit]) -> tuple[list[Edit], Act]:
    """The policy that a real robot sets off with, and the feet that it has learned to walk on."""
    if (folder / CHECKPOINT).is_file():
        return shod, Runner(find_policy(str(folder / CHECKPOINT)), robot).act
    if settings.init:
        return shod, Runner(find_policy(settings.init), robot).act
    return [], Runner(folder / FROZEN, robot).act


def _inputs(settings: Adapt) -> tuple[Robot, str]:
    """The robot and the policy's place. The shoe's path becomes absolute, so that it holds from anywhere."""
    if settings.resume:
        folder = find_run(settings.resume)
        user_code.prefer(folder / user_code.CODE)
        return run_robot(folder), str(folder / FROZEN)
    if settings.policy is None:
        settings.policy = load_robot(settings.robot or "go2").name
        print(f"No policy= was given, so this is the shipped {settings.policy}.")
    if (shoe := Path(settings.shoe).expanduser()).is_file():
        settings.shoe = str(shoe.resolve())
    folder, ours = locate(settings.policy)
    robot = run_robot(folder) if ours and not settings.robot else load_robot(settings.robot or "go2")
    settings.robot = settings.robot or robot.name
    return robot, str(find_policy(settings.policy)) if ours else settings.policy


def _finish(run: Run, settings: Adapt, metrics: dict[str, Any]) -> None:
    worse = regressions(metrics, real=settings.on_hardware)
    learned = f"It learned from {metrics['steps']:,} steps, with source={settings.source}. The scores are simulated."
    warning = f"Warning: the adapted policy is worse than the one that was given: {'; '.join(worse)}." * bool(worse)
    write_report(run.folder, f"{settings.policy}, adapted to shoe={settings.shoe}", f"{learned} {warning}", metrics)
    if not worse:
        run.finish(metrics | {"worse": False}, "export", f"run={run.folder}")
        return
    run.finish(metrics | {"worse": True}, "adapt", f"resume={run.folder}", f"steps={2 * run.steps}")
    sys.stdout.flush()
    print(f"\n{warning}\nThat one is unchanged in {run.folder / FROZEN}.", file=sys.stderr)
