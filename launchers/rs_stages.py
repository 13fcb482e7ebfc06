"""The stages of train-rs: calibration, regression, PPO and scoring. Each is saved, so that a resumed run skips it."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import reduce
from pathlib import Path

import numpy as np
import torch
from lightning import LightningDataModule

from sinew.conf.checkpoints import FORMAT, load_checkpoint
from sinew.conf.errors import UserError
from sinew.conf.files import atomic, save_tensors, write_yaml
from sinew.conf.refine import TrainRs
from sinew.conf.robot import Robot
from sinew.conf.runs import CHECKPOINT, FOR_TRAINING, PAGE, run_robot
from sinew.datamodules.evidence import Evidence
from sinew.launchers.commands.collect import simulate
from sinew.launchers.fit import Run, open_run
from sinew.launchers.reports.rs import doubts, score, write_mjcf
from sinew.launchers.run_folder import set_results_aside
from sinew.launchers.worker import Worker
from sinew.lightning_modules.refine.module import Refine
from sinew.lightning_modules.refine.regression import regress
from sinew.tasks.rs.calibrate import calibrate
from sinew.tasks.rs.estimate import Estimate, Parameter
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.model import ARRAYS, FILE, REFUSED, START, RsModel
from sinew.tasks.rs.policy import PaperMultiplier
from sinew.tasks.rs.recipe import for_training
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.verdict import implausible, unexplained
from sinew.tasks.rs.windows import Windows

# Beside START in the run's folder: all that a worker or a resumed run needs, whatever becomes of the logs.
CALIBRATED = Path("rs/calibrated.pt")
PARAMETERS = Path("rs/parameters.json")
PAPER_PERIOD = 0.01  # s
# A replay of walking guesses the floor and the base's speed. A policy takes a fifth off its error by learning those
# guesses, and locomotion that is trained in it then misjudges its speed. So one counts only if it takes off this share.
REPLAYS_OWN = 1 / 3


def run_stages(
    settings: TrainRs, replay: Replay, data: Evidence | None, test_logs: Sequence[JointLog], initial: RsModel | None
) -> None:
    """Without `data`, a fresh run collects from the simulated plant, and a resumed one has its own."""
    robot = replay.robot

    def save_inputs(folder: Path) -> None:
        (data or Evidence.of(simulate(robot, settings.seed, folder / "logs"), robot, test_logs)).save(folder)
        if initial:
            initial.save(folder / START)

    with open_run(settings, robot, save_inputs) as run:
        folder, evidence = run.folder, Evidence.load(run.folder, robot)
        tests = [split.test for split in evidence.splits]
        if not (folder / START).is_file():
            _fit_start(settings, replay, evidence, folder)
        rs, metrics = RsModel.load(folder / START), {}
        if rs.policy:
            metrics["rmse/before_ppo"] = replay.rmse(tests[:1], rs)
        if _skips_ppo(settings, replay, rs, evidence):
            if settings.method == "rs":
                print("These logs leave PPO nothing to gain. steps= runs it all the same.")
            checkpoint = load_checkpoint(folder / CHECKPOINT)
            run.steps, run.seconds = checkpoint["steps"], checkpoint["seconds"]
        else:
            _make_way_for_ppo(run)
            rs.take_best(run.fit(build)["state_dict"])
        if settings.method == "rs" and rs.policy and not _is_kept(replay, rs, evidence):
            print("The policy does not do enough better than calibration, so it is left out.")
            rs.policy = None
        rows = json.loads((folder / PARAMETERS).read_text()) if (folder / PARAMETERS).is_file() else []
        parameters = [Parameter(**row) for row in rows]
        metrics |= _of_the_base(parameters) | score(replay, rs, tests, folder, _origin(settings), parameters, evidence)
        if settings.method != "paper":  # a baseline, which leaves most of the error on sound logs too
            _judge(metrics, parameters, robot, folder)
        rs.save(folder / FILE)
        write_mjcf(folder / "calibrated.xml", robot, rs)
        if parameters:
            print(doubts(parameters))
        print(_origin(settings))
        run.finish(metrics, "train-loco", f"robot={settings.robot}", f"rs={folder}")


@contextmanager
def build(settings: TrainRs, worker: Worker) -> Iterator[tuple[Refine, LightningDataModule]]:
    from sinew.datamodules.replay import ReplayDataModule  # only workers need Isaac Lab

    robot, rs = run_robot(worker.folder), RsModel.load(worker.folder / START)
    data = ReplayDataModule(settings, robot, rs, Evidence.load(worker.folder, robot).splits, worker.device, worker.seed)
    module = Refine(settings, len(rs.joints), int(data.env.single_observation_space["critic"].shape[0]))
    assert rs.policy is not None
    module.actor.load_state_dict(rs.policy.state_dict())
    yield module, data


def _skips_ppo(settings: TrainRs, replay: Replay, rs: RsModel, evidence: Evidence) -> bool:
    """Unless it is asked for, PPO runs only on walking in which regression has found something."""
    if rs.policy is None or not settings.patience:
        return rs.policy is None
    return not (evidence.walking and _explains(replay, rs, evidence.walking.validation))


def _explains(replay: Replay, rs: RsModel, windows: Windows) -> bool:
    """Whether the policy has learned something of the robot."""
    least = REPLAYS_OWN if windows.walking else 0.0
    return replay.rmse([windows], rs) <= (1 - least) * replay.rmse([windows], replace(rs, policy=None))


def _is_kept(replay: Replay, rs: RsModel, evidence: Evidence) -> bool:
    tests = [split.test for split in evidence.splits]
    is_better = replay.rmse(tests, rs) <= replay.rmse(tests, replace(rs, policy=None))
    return is_better and any(_explains(replay, rs, split.validation) for split in evidence.splits)


def _make_way_for_ppo(run: Run) -> None:
    """The checkpoint of a run that had no PPO only repeats START, and is none that a Trainer can go on from."""
    checkpoint = run.folder / CHECKPOINT
    if checkpoint.is_file() and "optimizer_states" not in load_checkpoint(checkpoint):
        set_results_aside(run.folder, 0)
        checkpoint.unlink()
        run.steps, run.seconds = 0, 0.0


def _fit_start(settings: TrainRs, replay: Replay, data: Evidence, folder: Path) -> None:
    """Everything before PPO."""
    started, robot = time.monotonic(), replay.robot
    for split in data.splits:
        counts = f"{len(split.train)} to fit, {len(split.validation)} to choose by, {len(split.test)} to test"
        print(f"Windows of {split.test.seconds:g} s, {'walking' if split.test.walking else 'hanging'}: {counts}.")
    train, validation = [split.train for split in data.splits], [split.validation for split in data.splits]
    torch.manual_seed(settings.seed)
    if settings.method == "paper":
        policy = PaperMultiplier(len(robot.joints))
        policy.standardise(torch.from_numpy(np.concatenate([windows.start for windows in train])))
        replace(RsModel.nominal(robot), period=PAPER_PERIOD, policy=policy).save(folder / START)
        return
    rs = _calibrated(replay, data, folder)
    if settings.method == "rs":
        print("Starting the policy by regression on what is left.", flush=True)
        rs.policy = regress(replay, rs, train, validation, settings.rounds)
        if settings.patience and data.walking and not _explains(replay, rs, data.walking.validation):
            print("Calibration explains the walking. What it leaves is the replay's own error, and is not learned.")
            rs.policy = (
                regress(replay, replace(rs, policy=None), train[1:], validation[1:], settings.rounds)
                if data.hanging
                else None
            )
    if _skips_ppo(settings, replay, rs, data):  # nothing follows, so this is the run's whole state
        state = {key: torch.tensor(np.asarray(getattr(rs, key))) for key in (*ARRAYS, "delay")}
        state |= rs.policy.state_dict(prefix="best.") if rs.policy else {}
        spent = {"steps": replay.steps, "seconds": time.monotonic() - started}
        save_tensors(folder / CHECKPOINT, {"format": FORMAT, "state_dict": state, **spent})
    rs.save(folder / START)


def _calibrated(replay: Replay, data: Evidence, folder: Path) -> RsModel:
    if not (folder / CALIBRATED).is_file():
        print(f"Calibrating {'load, ' * bool(data.walked)}armature, damping, friction and delay.", flush=True)
        estimates = [data.walked] if data.walked else []
        estimates += [calibrate(replay, data.hanging.train)] if data.hanging else []
        estimate = reduce(Estimate.combined, estimates)
        with atomic(folder / PARAMETERS) as path:
            path.write_text(json.dumps([asdict(row) for row in estimate.parameters], indent=2))
        if estimate.has_load:
            write_yaml(folder / FOR_TRAINING, for_training(estimate))
        estimate.model.save(folder / CALIBRATED)
    return RsModel.load(folder / CALIBRATED)


def _of_the_base(parameters: Sequence[Parameter]) -> dict[str, float]:
    return {f"fit/{row.name}": row.value for row in parameters if row.joint in ("base", "all")}


def _judge(metrics: Mapping[str, float], parameters: Sequence[Parameter], robot: Robot, folder: Path) -> None:
    fault = unexplained(metrics["rmse/nominal"], metrics["rmse/refined"]) or implausible(parameters, robot)
    if not fault:
        (folder / REFUSED).unlink(missing_ok=True)
        return
    with atomic(folder / REFUSED) as path:
        path.write_text(fault, encoding="utf-8")
    raise UserError(
        f"The fit is not a true model, so none is saved: {fault}. Check the gains and the clocks, and that a robot "
        f"that hung was held still with its feet clear. The traces are in {folder / PAGE}"
    )


def _origin(settings: TrainRs) -> str:
    logs = settings.logs or "a log of the robot's simulated plant, not of hardware"
    test = settings.test_logs or "stretches of it that neither fitting nor model selection saw"
    return f"Fitted with method={settings.method} to {logs}, and scored on {test}."
