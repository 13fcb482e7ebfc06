"""One core against two, in one process and in two, and the cost of all-reduces by themselves."""

import os
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import torch
import torch.distributed as distributed
from torch.multiprocessing import get_context, spawn

from benchmarks.process import Row, attempt, training
from benchmarks.settings import Bench
from benchmarks.steps import GO2
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import load_robot
from sinew.conf.settings import parse
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.velocity.layout import Layout

REPEATS = 100


def measure(settings: Bench, folder: Path) -> Iterator[Row]:
    def train(workers: int, threads: int) -> Row:
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: workers * threads]))
        prefix = ["taskset", "-c", cores, "env", f"OMP_NUM_THREADS={threads}"]
        overrides = [*GO2, "gpus=0", f"workers={workers}"]
        row = training(folder / f"workers-{workers}-{threads}", settings.iterations, overrides, prefix)
        return row | {"other ms": row["iteration ms"] - row["rollout ms"] - row["update ms"]}

    yield (one := attempt({"workers": 1, "cores": 1}, train, 1, 1))
    yield attempt({"workers": 1, "cores": 2}, train, 1, 2)
    two = attempt({"workers": 2, "cores": 2}, train, 2, 1)
    gain = {} if "failed" in one | two else {"gain": two["steps/s"] / one["steps/s"]}
    yield two | gain | _communication(folder)


def _communication(folder: Path) -> Row:
    settings = parse(TrainLoco, GO2)
    module = Loco(settings, Layout.of(load_robot(settings.robot), settings))
    weights = sum(weight.numel() for weight in module.parameters())
    answers = get_context("spawn").SimpleQueue()
    spawn(_all_reduce, ((folder / "rendezvous").as_uri(), [weights, 1], answers), nprocs=2)
    gradient, number = answers.get()
    return {
        "gradient MB": 4e-6 * weights,
        "all-reduce ms, gradient": gradient,
        "all-reduce ms, one number": number,
        "gradients ms an iteration": gradient * settings.ppo.epochs * settings.ppo.minibatches,
    }


def _all_reduce(rank: int, rendezvous: str, sizes: list[int], answers: Any) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", rendezvous, world_size=2, rank=rank)
    milliseconds = []
    for values in map(torch.zeros, sizes):
        distributed.all_reduce(values)  # the first also waits for the other process
        began = perf_counter()
        for _ in range(REPEATS):
            distributed.all_reduce(values)
        milliseconds.append(1e3 * (perf_counter() - began) / REPEATS)
    if rank == 0:
        answers.put(milliseconds)
    distributed.destroy_process_group()
