"""Training on Ray: Ray Train runs Lightning's DDP, with one Isaac Lab environment in each worker.

Workers share no folder with the run. Inputs, metrics and checkpoints pass through one small actor beside the launcher.
"""

import io
import os
import socket
import sys
import time
import traceback
import zipfile
from collections.abc import Mapping
from concurrent.futures import Future
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import ray
import torch.distributed
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only
from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.lightning import RayDDPStrategy, RayLightningEnvironment
from ray.train.torch import TorchConfig, TorchTrainer, get_device, get_devices
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from torch.nn.parallel import DistributedDataParallel

from sinew.conf.errors import UserError
from sinew.conf.runs import CHECKPOINT
from sinew.conf.training import Training
from sinew.launchers.cli import ENVIRONMENT
from sinew.launchers.queue import RunQueue
from sinew.launchers.ray_session import fitting, ray_session
from sinew.launchers.run_folder import OUTPUTS
from sinew.launchers.tracking.logger import MetricsLogger
from sinew.launchers.worker import Build, Worker, train
from sinew.tasks.capture.cuda import on_own_stream

if TYPE_CHECKING:
    from sinew.launchers.fit import Run

RESTARTS = 5
SILENCE = 900.0  # s without a word from the workers, kernel compilation included, before the run gives up
MOST_THREADS = 16  # a worker, on a cluster


class RemoteLauncher(MetricsLogger):
    """The run as a Ray worker sees it: what is logged or stored here goes through the queue."""

    def __init__(self, queue: Any, folder: Path) -> None:
        super().__init__()
        self.queue, self.folder, self.answer = queue, folder, None

    @property
    def loggers(self) -> list[Logger]:
        return [self]

    @property
    def save_dir(self) -> str:
        return str(self.folder)

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.answer = self.queue.put.remote("metrics", {key: float(value) for key, value in metrics.items()})

    def store(self, path: Path, content: bytes | None) -> None:
        ray.get(self.queue.put.remote("file", (path, content)))

    def should_stop(self) -> bool:
        """As of the last metrics, whose answer has long come, so that no worker waits on the queue."""
        return self.answer is not None and ray.get(self.answer)


class OwnGroup(Backend):
    """Ray's own backend opens PyTorch's rendezvous on every interface; `_join_group` opens it on the node's alone."""

    share_cuda_visible_devices = True


class OwnGroupConfig(TorchConfig):
    @property
    def backend_cls(self) -> type:
        return OwnGroup


class CapturableDdp(RayDDPStrategy):
    """DDP ties each weight's gradient to the stream that it is made on, which must be the one that is captured."""

    def _setup_model(self, model: torch.nn.Module) -> DistributedDataParallel:
        with on_own_stream(self.root_device):
            return DistributedDataParallel(model, self.determine_ddp_device_ids(), **self._ddp_kwargs)


def train_on_ray(build: Build[Any], run: "Run") -> None:
    settings, cwd, cores = run.settings, Path.cwd(), len(os.sched_getaffinity(0))
    with ray_session(max(cores, settings.processes)) as own, TemporaryDirectory() as storage:
        threads = max(1, cores // settings.processes) if own else _cluster_threads(settings)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        checkpoint = (run.folder / CHECKPOINT).read_bytes() if run.steps else None
        actor = ray.remote(num_cpus=0, scheduling_strategy=here)(RunQueue)
        queue = actor.remote(_pack(run.folder), checkpoint, run.steps)
        loopback = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"} if own else {}
        environment = ENVIRONMENT | loopback | {"OMP_NUM_THREADS": str(threads)}
        trainer = TorchTrainer(
            lambda: _work(build, settings, queue, cwd),
            torch_config=OwnGroupConfig(),
            scaling_config=ScalingConfig(
                num_workers=settings.processes, use_gpu=bool(settings.gpus), resources_per_worker={"CPU": threads}
            ),
            run_config=RunConfig(
                name=Path(storage).name,
                storage_path=storage,
                failure_config=FailureConfig(max_failures=RESTARTS),
                worker_runtime_env={"env_vars": environment},
            ),
        )
        with fitting(trainer.fit) as training:
            _supervise(run, queue, training)


def _supervise(run: "Run", queue: Any, training: Future[Any]) -> None:
    """Pass the workers' messages to the run until they are done."""
    heard, working = time.monotonic(), False
    while True:
        finished = training.done()
        for kind, content in ray.get(queue.drain.remote(run.should_stop())):
            heard = time.monotonic()
            if kind == "error":
                raise UserError(content)
            if kind == "start" and working:
                print(f"A worker was lost. Going on from the checkpoint at {content:,} steps.", file=sys.stderr)
            working = kind != "start"
            if kind == "metrics":
                for logger in run.loggers:
                    logger.log_metrics(content)
            elif kind == "file":
                run.store(*content)
            elif kind == "end":
                return
        if finished:
            raise UserError(f"The workers were lost {RESTARTS + 1} times. The last time: {training.exception()}")
        if run.should_stop() and not working:
            return
        if time.monotonic() - heard > SILENCE:
            raise UserError(f"No worker has answered for {SILENCE / 60:.0f} minutes. Free: {ray.available_resources()}")
        time.sleep(0.25)


def _work(build: Build[Any], settings: Training, queue: Any, cwd: Path) -> None:
    rank = ray.train.get_context().get_world_rank()
    inputs, checkpoint, steps = ray.get(queue.start.remote())
    if rank == 0:
        queue.put.remote("start", steps)
    if cwd.is_dir():  # so that the user's code finds its files, on a machine that has them
        os.chdir(cwd)
    try:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            zipfile.ZipFile(io.BytesIO(inputs)).extractall(folder)
            if checkpoint:
                (folder / CHECKPOINT).parent.mkdir()
                (folder / CHECKPOINT).write_bytes(checkpoint)
            _join_group(rank, settings)
            worker = Worker(folder, str(get_device()), rank, settings.worker_seed(rank, steps))
            # Buffers are pooled by the module itself: DDP would copy the first worker's over the rest.
            strategy = CapturableDdp(broadcast_buffers=False)
            devices = [device.index for device in get_devices()] if settings.gpus else 1
            parallel = {"strategy": strategy, "environment": RayLightningEnvironment(), "devices": devices}
            train(build, settings, worker, RemoteLauncher(queue, folder), **parallel)
    except Exception as error:
        if not _lost_peer(error):  # anything else would only happen again
            text = str(error) if isinstance(error, UserError) else f"Worker {rank} failed:\n{traceback.format_exc()}"
            ray.get(queue.put.remote("error", text))
        raise
    if rank == 0:
        ray.get(queue.put.remote("end", None))


def _join_group(rank: int, settings: Training) -> None:
    store: Any = None
    address, patience = None, timedelta(seconds=SILENCE)
    if rank == 0:
        listener = socket.create_server((ray.util.get_node_ip_address(), 0))
        address = listener.getsockname()
        store = torch.distributed.TCPStore(
            address[0],
            address[1],
            settings.processes,
            True,
            patience,
            wait_for_workers=False,
            master_listen_fd=listener.detach(),
        )
    host, port = broadcast_from_rank_zero(address)
    os.environ.update(MASTER_ADDR=host, MASTER_PORT=str(port), LOCAL_RANK=str(ray.train.get_context().get_local_rank()))
    store = store or torch.distributed.TCPStore(host, port, settings.processes, False, patience)
    backend = "nccl" if settings.gpus else "gloo"
    torch.distributed.init_process_group(
        backend, store=store, rank=rank, world_size=settings.processes, timeout=patience
    )


def _lost_peer(error: Exception) -> bool:
    return isinstance(error, torch.distributed.DistError) or "gloo/transport" in str(error)


def _cluster_threads(settings: Training) -> int:
    """The most cores that every worker can have on the cluster as it is now."""
    nodes = ray._private.state.available_resources_per_node().values()
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    if (settings.gpus or 0) > gpus:
        raise UserError(f"gpus={settings.gpus}, but the cluster has {gpus} free. There, gpus={gpus} works.")
    for threads in range(MOST_THREADS, 0, -1):
        room = [min(node.get("CPU", 0) // threads, node.get("GPU", 0) if settings.gpus else 2**20) for node in nodes]
        if sum(room) >= settings.processes:
            return threads
    raise UserError(f"The run needs {settings.processes} workers, and the cluster has room for {sum(room):.0f}.")


def _pack(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in folder.rglob("*"):
            if path.relative_to(folder).parts[0] not in OUTPUTS:
                archive.write(path, path.relative_to(folder))
    return buffer.getvalue()
