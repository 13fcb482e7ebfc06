"""`adapt`: a policy and a changed robot to an adapted policy."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from sinew.conf.adapt import Adapt
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot, load_robot
from sinew.conf.runs import find_run, run_robot
from sinew.conf.settings import read_yaml
from sinew.datamodules.walks import LiveWalks, Walks
from sinew.launchers.adapt.parity import COMMANDS, Tracking, cross_slots, track
from sinew.launchers.adapt.report import draw_path, draw_polar
from sinew.launchers.evaluate.trial import Subject, Trial
from sinew.launchers.evaluate.video import record
from sinew.launchers.fit import Run, open_run
from sinew.launchers.go2.session import connect
from sinew.launchers.worker import Worker
from sinew.lightning_modules.adapt.shoes import Shoes
from sinew.tasks.adapt.correction import Site
from sinew.tasks.adapt.importer import Policy, import_policy
from sinew.tasks.adapt.shoes import shoe_edit
from sinew.tasks.adapt.walk import Walk, Walker
from sinew.tasks.plant import Plant
from sinew.tasks.runner import Controller

if TYPE_CHECKING:
    from sinew.lightning_modules.adapt.ppo import CorrectionPpo
    from sinew.lightning_modules.adapt.sac import ResidualSac

FROZEN = "frozen"  # the run's copy of the policy that it was given
WALKS = 0.4  # the least mean tracking score, and
STEADY = 3  # the most falls, of a policy that walks barefoot
TOUR = Trial([(0.6, 0, 0), (-0.6, 0, 0), (0, 0.4, 0)], seconds=6.0)


def adapt(settings: Adapt) -> None:
    robot, name = _inputs(settings)
    shod = [shoe_edit(settings.shoe, robot)]
    policy, difference = import_policy(name, robot)
    learner = None if settings.method == "none" else make_learner(policy, robot, settings)
    bare = _walk_barefoot(policy, robot, name)
    print(
        f"Imported, it repeats the original's actions to {difference:.1g}, and walks barefoot to {bare.error:.3f} m/s."
    )
    print(f"Adapting {robot.name}: shoe={settings.shoe} method={settings.method} source={settings.source}", flush=True)

    with open_run(settings, robot) as run:
        frozen, adapted, report = run.folder / FROZEN, run.folder / "policy", run.folder / "report"
        report.mkdir(exist_ok=True)
        if not settings.resume:
            policy.write(frozen)
        counts = {"steps": 0, "falls": 0, "box_exits": 0, "box_stops": 0}
        if learner:
            checkpoint = run.fit(build)
            walked = checkpoint[(LiveWalks if settings.source == "go2" else Walks).__qualname__]
            learner.load_state_dict(checkpoint["state_dict"])
            policy, counts = learner.export(), walked["counts"]
            draw_path(walked["path"].numpy(), settings.box, settings.source != "go2", report / "path.png")
        policy.write(adapted)

        print(f"Scoring the exported policy on a simulated robot in shoe={settings.shoe}.", flush=True)
        subjects = {
            "bare": Subject(frozen, robot, "nominal"),
            "before": Subject(frozen, robot, "nominal", shod),
            "after": Subject(adapted, robot, "nominal", shod),
        }
        before = track(subjects["before"])
        after = track(subjects["after"]) if learner else before
        draw_polar({"barefoot": bare, "shod": before, "adapted": after}, report / "polar.png")
        if settings.video:
            record({"before": frozen, "after": adapted}, robot, report / "video.mp4", shod, plant="nominal", trial=TOUR)
        figures = _figures(bare, before, after) | {f"slots/{key}": cross_slots(one) for key, one in subjects.items()}
        _finish(run, figures | counts | _practice(run.rows))


def make_learner(policy: Policy, robot: Robot, settings: Adapt) -> "Shoes | CorrectionPpo | ResidualSac":
    if settings.method == "shoes":
        return Shoes(policy, robot, settings)
    from sinew.lightning_modules.adapt import ppo, sac  # TorchRL takes seconds to import

    learner = sac.ResidualSac if settings.method == "residual_sac" else ppo.CorrectionPpo
    return learner(Site(policy, Controller(policy.deploy, robot)), settings)


@contextmanager
def build(settings: Adapt, worker: Worker) -> Iterator[tuple[Any, Walks]]:
    robot = run_robot(worker.folder)
    policy, _ = import_policy(str(worker.folder / FROZEN), robot)
    learner, controller = make_learner(policy, robot, settings), Controller(policy.deploy, robot)
    rollout = settings.shoes.rollout if settings.method == "shoes" else settings.ppo.rollout
    with ExitStack() as stack:
        walker: Walker
        if settings.source == "go2":
            walker = stack.enter_context(connect(settings, robot))
        elif settings.source == "sim":
            from sinew.tasks.adapt.env import simulate  # only this source needs Isaac Lab

            walker = stack.enter_context(simulate(robot, [shoe_edit(settings.shoe, robot)], controller.period))
        else:
            walker = Plant(robot, [shoe_edit(settings.shoe, robot)])
        walk = Walk(walker, controller, settings.box, np.random.default_rng(worker.seed))
        arguments = walk, learner.behave, rollout, settings.budget
        live = settings.source == "go2"
        yield learner, stack.enter_context(LiveWalks(*arguments).running()) if live else Walks(*arguments)


def regressions(figures: Mapping[str, Any], real: bool) -> list[str]:
    """The ways in which the adapted policy is worse than the one that was given."""
    pairs = [("parity/before", "parity/after", -1), ("error/before", "error/after", 1)]
    pairs += [("scored_falls/before", "scored_falls/after", 1)]
    if real and "practice/first" in figures:
        pairs.append(("practice/first", "practice/last", 1))
    return [
        f"{after} is {figures[after]:.3g} and {before} {figures[before]:.3g}"
        for before, after, sign in pairs
        if sign * (figures[after] - figures[before]) > 0
    ]


def _inputs(settings: Adapt) -> tuple[Robot, str]:
    """The robot and the policy's name. Paths in `settings` become absolute, so that they hold from anywhere."""
    if settings.resume:
        folder = find_run(settings.resume)
        return run_robot(folder), str(folder / FROZEN)
    if settings.policy is None:
        settings.policy = load_robot(settings.robot or "go2").name
        print(f"No policy= was given, so this is the shipped {settings.policy}.")
    if (shoe := Path(settings.shoe).expanduser()).is_file():
        settings.shoe = str(shoe.resolve())
    path = Path(settings.policy).expanduser()
    folder = path if path.exists() else find_run(settings.policy)
    ours = (folder / "config.yaml").is_file() and "command" in read_yaml(folder / "config.yaml")
    robot = run_robot(folder) if ours and not settings.robot else load_robot(settings.robot or "go2")
    settings.robot = settings.robot or robot.name
    return robot, settings.policy


def _walk_barefoot(policy: Policy, robot: Robot, name: str) -> Tracking:
    with TemporaryDirectory() as folder:
        policy.write(Path(folder))
        bare = track(Subject(Path(folder), robot, "nominal"))
    if bare.score < WALKS or bare.falls > STEADY:
        raise UserError(
            f"{name} does not walk barefoot on a simulated {robot.name}: it fell in {bare.falls} of {len(COMMANDS)} "
            f"trials, with an error of {bare.error:.2f} m/s. Train it further, or check the joint order, gains and "
            "scales in its YAML."
        )
    return bare


def _figures(bare: Tracking, before: Tracking, after: Tracking) -> dict[str, Any]:
    return {
        "parity/before": before.parity(bare),
        "parity/after": after.parity(bare),
        "error/bare": bare.error,
        "error/before": before.error,
        "error/after": after.error,
        "scored_falls/before": before.falls,
        "scored_falls/after": after.falls,
    }


def _practice(rows: list[dict[str, float]]) -> dict[str, float]:
    """The error on the robot that learned, exploration included: over the first tenth of the run, and the last."""
    if len(rows) < 2:
        return {}
    lengths = np.diff([int(row["steps"]) for row in rows], prepend=0)
    errors = np.repeat([row["train/velocity_error"] for row in rows], lengths)
    count = max(1, len(errors) // 10)
    return {"practice/first": float(np.mean(errors[:count])), "practice/last": float(np.mean(errors[-count:]))}


def _finish(run: Run, figures: dict[str, Any]) -> None:
    assert isinstance(run.settings, Adapt)
    worse = regressions(figures, real=run.settings.source == "go2")
    if not worse:
        run.finish(figures | {"worse": False}, "export", f"run={run.folder}")
        return
    more = f"steps={2 * run.steps}"
    run.finish(figures | {"worse": True}, "adapt", f"resume={run.folder}", more)
    sys.stdout.flush()
    warning = f"Warning: the adapted policy is worse than the one that was given: {'; '.join(worse)}."
    print(f"\n{warning}\nThat one is unchanged in {run.folder / FROZEN}.", file=sys.stderr)
