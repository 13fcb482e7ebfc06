"""The stages of train-rs: calibration, regression, PPO, and the figures."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from sinew.conf.refine import TrainRs
from sinew.conf.runs import CHECKPOINT, run_robot
from sinew.datamodules.isaac import IsaacSource
from sinew.datamodules.logs.log import JointLog
from sinew.datamodules.replay import Split, split
from sinew.datamodules.rollouts import Rollouts
from sinew.launchers.fit import load_checkpoint, open_run
from sinew.launchers.folder import atomic
from sinew.launchers.refine.collect import simulate
from sinew.launchers.refine.report import doubts, write_mjcf
from sinew.launchers.refine.score import score
from sinew.launchers.worker import FORMAT, Worker
from sinew.lightning_modules.refine import Refine
from sinew.lightning_modules.regression import regress
from sinew.tasks.refine.calibrate import Parameter, calibrate
from sinew.tasks.refine.model import FILE, RsModel
from sinew.tasks.refine.policy import PaperMultiplier, Policy
from sinew.tasks.refine.replay import Replay
from sinew.tasks.refine.windows import rms

# Under rs/ in the run's folder: all that PPO, a worker or a resumed run needs, whatever becomes of the logs.
START = Path("rs/start.pt")
WINDOWS = Path("rs/windows.npz")
PARAMETERS = Path("rs/parameters.json")
PAPER_PERIOD = 0.01  # s
PAPER_SHARPNESS = 100.0  # Eq. 6
PAPER_NOISE = (0.05, 2.0)  # Table 3


def run_stages(settings: TrainRs, replay: Replay, data: Split | None, test_logs: Sequence[JointLog]) -> None:
    """Without `data`, a fresh run collects from the simulated plant, and a resumed one has its own."""
    robot = replay.robot
    with open_run(settings, robot) as run:
        folder = run.folder
        if not settings.resume:
            data = data or split(simulate(robot, settings.seed, folder / "logs"), test_logs)
            _prepare(settings, replay, data, folder)
        rs, test = RsModel.load(folder / START), Split.load(folder / WINDOWS).test
        figures: dict[str, float] = {}
        if rs.policy is None:
            checkpoint = load_checkpoint(folder)
            run.steps, run.seconds = checkpoint["steps"], checkpoint["seconds"]
        else:
            figures["rmse/before_ppo"] = rms(replay.error(test, rs))
            weights = run.fit(build)["state_dict"]
            rs.policy.load_state_dict({key: weights[f"best.{key}"] for key in rs.policy.state_dict()})
        with atomic(folder / FILE) as path:
            rs.save(path)
        write_mjcf(folder / "calibrated.xml", robot, rs)
        parameters = [Parameter(**row) for row in json.loads((folder / PARAMETERS).read_text())]
        figures |= score(replay, rs, test, folder, _origin(settings), parameters)
        if parameters:
            print(doubts(parameters))
        print(f"{_origin(settings)} The report is {folder / 'report' / 'index.html'}")
        run.finish(figures, "train-loco", f"robot={settings.robot}", f"rs={folder}")


@contextmanager
def build(settings: TrainRs, worker: Worker) -> Iterator[tuple[Refine, Rollouts]]:
    from sinew.tasks.refine.env import ReplayTask  # only workers need Isaac Lab

    robot, rs = run_robot(worker.folder), RsModel.load(worker.folder / START)
    data, replay = Split.load(worker.folder / WINDOWS), Replay(robot, settings.tilt)
    assert rs.policy is not None

    def validate(policy: Policy) -> float:
        return rms(replay.error(data.validation, replace(rs, policy=policy)))

    sharpness, noise = PAPER_SHARPNESS, PAPER_NOISE
    if settings.method == "rs":  # the kernel is steepest near the error that is left
        sharpness, noise = 0.25 / (len(rs.joints) * validate(rs.policy) ** 2 + 1e-9), (0.0, 0.0)
    task = ReplayTask(robot, rs, data.train, sharpness, noise, settings.tilt)
    with task.open(settings.ppo.envs, worker.device, worker.seed) as env:
        module = Refine(settings.ppo, rs.policy, env.single_observation_space["critic"].shape[0], validate)
        yield module, Rollouts(IsaacSource(env, stagger=False), module.act, settings.ppo.rollout)


def _prepare(settings: TrainRs, replay: Replay, data: Split, folder: Path) -> None:
    """Everything before PPO."""
    started, robot = time.monotonic(), replay.robot
    print(f"Windows of 1 s: {len(data.train)} to fit, {len(data.validation)} to choose by, {len(data.test)} to test.")
    torch.manual_seed(settings.seed)
    parameters: list[Parameter] = []
    if settings.method == "paper":
        policy = PaperMultiplier(len(robot.joints))
        policy.standardise(torch.from_numpy(data.train.start))
        rs = replace(RsModel.nominal(robot), period=PAPER_PERIOD, policy=policy)
    else:
        print("Calibrating armature, damping, friction and delay.", flush=True)
        rs, parameters = calibrate(replay, data.train)
    if settings.method == "rs":
        print("Starting the policy by regression on what is left.", flush=True)
        rs.policy = regress(replay, rs, data.train, data.validation, settings.rounds)
    (folder / START).parent.mkdir()
    rs.save(folder / START)
    data.save(folder / WINDOWS)
    (folder / PARAMETERS).write_text(json.dumps([asdict(row) for row in parameters], indent=2))
    if rs.policy is None:  # then nothing follows, and this is the run's whole state
        state = {
            key: torch.tensor(np.asarray(getattr(rs, key))) for key in ("armature", "damping", "friction", "delay")
        }
        counts = {"steps": replay.steps, "seconds": time.monotonic() - started}
        with atomic(folder / CHECKPOINT) as path:
            torch.save({"format": FORMAT, "state_dict": state, **counts}, path)


def _origin(settings: TrainRs) -> str:
    logs = settings.logs or "a log of the robot's simulated plant, not of hardware"
    test = settings.test_logs or "stretches of it that neither fitting nor model selection saw"
    return f"Fitted with method={settings.method} to {logs}, and scored on {test}."
