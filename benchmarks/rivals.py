"""What each peer is given, its Python environment, and the export of its snapshots in Unitree's layout."""

import json
import math
import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs
import torch
from torch import Tensor, nn

from benchmarks.peers.snapshot import SNAPSHOT
from benchmarks.process import run, watch
from sinew.conf.loco import Stride, TrainLoco
from sinew.conf.robot import load_robot
from sinew.conf.settings import parse
from sinew.conf.training import count_gpus
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.graph import trace
from sinew.tasks.robots.anatomy import Anatomy
from sinew.tasks.robots.model import robot_spec
from sinew.tasks.velocity.deploy import deployment
from sinew.tasks.velocity.layout import Layout
from sinew.tasks.velocity.stride import stride_features

CACHE = platformdirs.user_cache_path("sinew") / "peers"
PLAIN = ("network.mirror=false", "network.stride=0")
# A starting gait from the legs' geometry alone.
KINEMATIC = ("network.stride=1", *(f"stride.{key}={value}" for key, value in asdict(Stride()).items()))
SEARCHED = ("ppo.envs=256", "ppo.std=0.8", "ppo.entropy=0.005")  # the best of search.py, for both
GPU_ENVS = 4096  # what mjlab and Isaac Lab train with
MJLAB = "mjlab==1.6.0 mjviser==0.0.14"  # a later viewer installs a second MuJoCo over the one that mjlab pins
MJLAB_INPUTS = "[base_ang_vel,projected_gravity,joint_pos_rel,joint_vel_rel,last_action,velocity_commands]"
ON_MJLAB = (*PLAIN, "method=ppo", f"network.inputs={MJLAB_INPUTS}")


@dataclass(frozen=True)
class Peer:
    module: str  # in benchmarks/peers
    overrides: tuple[str, ...] = ()  # keys of train-loco, which describe its task and its policy's inputs
    package: str | None = None  # for an environment of its own, with our versions of PyTorch and Warp
    usual: bool = False  # its own library's PPO settings in place of ours


PEERS = {
    "rsl-usual": Peer("rsl", (*PLAIN, "method=ppo"), usual=True),
    "rsl-tuned": Peer("rsl", PLAIN),
    "rsl-searched": Peer("rsl", (*PLAIN, *SEARCHED)),
    "rsl-warp": Peer("rsl", (*PLAIN, "physics.engine=warp")),
    "mjlab": Peer("on_mjlab", ON_MJLAB, MJLAB, usual=True),
    "mjlab-tuned": Peer("on_mjlab", ON_MJLAB, MJLAB),
    "mjbatch": Peer("on_mjbatch", KINEMATIC, "mjbatch==0.1.4"),
    "mjbatch-searched": Peer("on_mjbatch", (*KINEMATIC, *SEARCHED), "mjbatch==0.1.4"),
    "mjbatch-stride": Peer("on_mjbatch", (), "mjbatch==0.1.4"),
    "mjbatch-plain": Peer("on_mjbatch", PLAIN, "mjbatch==0.1.4"),
}


def warm(name: str, folder: Path) -> None:
    """The first time, build the peer's environment and run one iteration, which compiles its kernels."""
    peer, log, marker = PEERS[name], folder / f"{name}-warm.log", CACHE / f"{name}.warm"
    pins = [f"{package}=={version(package)}" for package in ("torch", "warp-lang")]
    state = " ".join([peer.package or "", *pins])
    if marker.is_file() and marker.read_text() == state:
        return
    print(f"Preparing {name} under {CACHE}. This happens once.", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    if peer.package:
        uv, python = str(Path(sys.executable).with_name("uv")), _python(peer)
        run([uv, "venv", "--allow-existing", "--python", sys.executable, str(python.parents[1])], log)
        run([uv, "pip", "install", "--python", str(python), *peer.package.split(), *pins], log)
    command, _ = prepare(name, log.with_suffix(""), 0)
    with closing(watch(command, log, log.with_suffix("") / SNAPSHOT, math.inf)) as ages:
        next(ages)
    marker.write_text(state)


def prepare(name: str, out: Path, seed: int, *overrides: str) -> tuple[list[str], Callable[..., None]]:
    """Write the job. Gives the peer's command, and the function that exports its snapshots."""
    peer, robot = PEERS[name], load_robot("go2")
    hardware = [f"ppo.envs={GPU_ENVS}"] if count_gpus() and peer.module != "on_mjbatch" else ["gpus=0"]
    settings = parse(TrainLoco, ["robot=go2", "preset=cpu", f"seed={seed}", *peer.overrides, *hardware, *overrides])
    layout = Layout.of(robot, settings)
    job = {"settings": settings.to_config(), "robot": asdict(robot), "usual": peer.usual}
    job |= {"mjcf": robot_spec(robot).to_xml(), "gains": settings.gains(robot), "splay": Anatomy.of(robot).splay}
    mirrors = {name: list(zip(order, layout.signs[name], strict=True)) for name, order in layout.order.items()}
    noise = {name: settings.observation_term(name).noise or 0 for name in layout.inputs}
    job |= {"taps": layout.taps, "mirrors": mirrors, "noise": noise}
    if layout.stride:
        job["stride"] = [layout.stride, layout.stand]
    out.mkdir()
    (out / "job.json").write_text(json.dumps(job))
    return [str(_python(peer)), "-m", f"benchmarks.peers.{peer.module}", str(out)], partial(_export, settings, layout)


class Graph(nn.Module):
    """A snapshot as one graph, from a runner's history to its actions."""

    def __init__(self, snapshot: Mapping[str, Any], layout: Layout, clip: float) -> None:
        super().__init__()
        self.snapshot, self.layout, self.clip = snapshot, layout, clip
        self.mirrors = nn.ModuleList(map(layout.mirror, (layout.inputs * len(layout.taps), ["last_action"])))

    def forward(self, obs: Tensor) -> Tensor:
        snapshot, layout = self.snapshot, self.layout
        frames = obs.index_select(1, torch.tensor(layout.gather()))
        flip = layout.flip(frames) if layout.mirrored else torch.tensor(False)
        frames = self.mirrors[0](frames, flip)
        values = (frames - snapshot["mean"]) / snapshot["spread"]
        for weight, bias in snapshot["layers"][:-1]:
            values = getattr(nn.functional, snapshot["activation"])(nn.functional.linear(values, weight, bias))
        action = nn.functional.linear(values, *snapshot["layers"][-1])
        if snapshot["stride"] is not None:
            features = stride_features(*(frames[:, layout.span(name)] for name in ("velocity_commands", "gait_phase")))
            action = action + features @ snapshot["stride"].T
        return self.mirrors[1](action, flip).clamp(-self.clip, self.clip)


def _export(settings: TrainLoco, layout: Layout, snapshot: Mapping[str, Any], folder: Path) -> None:
    graph = Graph(snapshot, layout, settings.control.action_clip)
    model = trace(graph, {"obs": layout.frame * layout.history}, "actions")
    PolicyBundle(model, deployment(load_robot("go2"), settings, layout)).write(folder)


def _python(peer: Peer) -> Path:
    return CACHE / peer.package.partition("=")[0] / "bin" / "python" if peer.package else Path(sys.executable)
