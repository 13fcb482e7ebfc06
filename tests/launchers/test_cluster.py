"""Several workers on a real Ray, with a toy task so that only Ray's own start-up is paid for."""

import csv
import ipaddress
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import ray.cloudpickle
import torch
from lightning import LightningDataModule
from ray._raylet import AuthenticationTokenLoader
from tensordict import TensorDict
from torch.testing import assert_close

from sinew.conf.errors import UserError
from sinew.conf.training import PpoSettings, Training, count_gpus
from sinew.launchers.fit import open_run
from sinew.launchers.reports.table import summarise
from sinew.launchers.tracking.logger import MlflowLogger
from sinew.lightning_modules.networks import Mlp
from sinew.lightning_modules.ppo import Ppo

RAY = Path(sys.executable).with_name("ray")
ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])


class Pooled(LightningDataModule):
    """A fixed series of rollouts of eight environments, of which each worker takes its share."""

    def __init__(self, worker):
        super().__init__()
        self.worker = worker

    def train_dataloader(self):
        return self

    def __len__(self):
        return 1

    def __iter__(self):
        seeded = torch.Generator().manual_seed(self.trainer.current_epoch)
        values = torch.randn(8, 5, 15, generator=seeded) + torch.arange(8)[:, None, None] / 4  # shares differ
        policy, critic, after, loc, action, reward, end = values.to(self.worker.device).split([3, 3, 3, 2, 2, 1, 1], -1)
        following = {"critic": after, "reward": reward, "done": end > 2, "terminated": end > 2.5}
        now = {"policy": policy, "critic": critic, "loc": 0.1 * loc, "action": 0.3 * action, "next": following}
        self.metrics = {"pid": torch.tensor(os.getpid(), dtype=torch.float64)}
        yield TensorDict(now, [8, 5]).chunk(self.trainer.world_size)[self.trainer.global_rank]


@contextmanager
def build(settings, worker):
    if settings.seed == 13 and worker.rank == 1:
        raise ValueError(f"no luck on rank 1, with {(worker.folder / 'input.txt').read_text()}")
    torch.manual_seed(worker.rank)  # DDP must start every worker from the first one's weights
    yield Ppo(settings.ppo, Mlp(3, [8], 2), Mlp(3, [8], 1), 2, {"policy": 3, "critic": 3}), Pooled(worker)


def train(out, **settings):
    settings = Training(command="toy", out=out, ppo=PpoSettings(epochs=3, minibatches=1), **settings)
    with open_run(settings) as run:
        (run.folder / "input.txt").write_text("the run's own input")
        return run.fit(build)


def ray_processes():
    """The sockets of each living process that Ray started for us."""
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if any(word.startswith("ray::") or "/ray/" in word for word in child.cmdline()):
                found.append(child.net_connections())
    return found


def test_two_workers_learn_what_one_does_through_a_kill_on_loopback_alone(monkeypatch):
    record, listeners, killed = MlflowLogger.log_metrics, set(), []

    def meddle(self, row, step=None):
        if not killed:
            sockets = [each for own in [psutil.Process().net_connections(), *ray_processes()] for each in own]
            listeners.update(each.laddr.ip for each in sockets if each.status == "LISTEN")
            killed.append(int(row["pid"]))
            os.kill(killed[0], signal.SIGKILL)
        return record(self, row)

    alone = train("one", steps=40 * 150)
    monkeypatch.setattr(MlflowLogger, "log_metrics", meddle)
    together = train("two", steps=40 * 150, workers=2)
    assert_close(together["state_dict"], alone["state_dict"], atol=1e-5, rtol=1e-4)
    with Path("two/metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["steps"]) for row in rows] == list(range(40, 40 * 151, 40))
    assert float(rows[-1]["pid"]) != killed[0]
    assert listeners and all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listeners)
    assert not ray_processes()


def start_node(line, folder, address):
    """A `ray start` of docs/scaling.md, on loopback and in a folder that the launcher's files are not in."""
    host, port = address.split(":")
    words = line.replace("HEAD:6379", address).replace("6379", port).split()[1:]
    words += [f"--node-ip-address={host}", "--num-cpus=1", f"--object-store-memory={2**27}", "--block"]
    folder.mkdir()
    node = subprocess.Popen([RAY, *words], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    output = ""
    while "Ray runtime started" not in output:
        assert (printed := node.stdout.readline()), output
        output += printed
    return node


def test_the_docs_cluster_is_joined_with_its_token_and_a_workers_own_error_comes_back(monkeypatch, tmp_path):
    page = (Path(__file__).parents[2] / "docs/scaling.md").read_text()
    make_token, *starts = re.findall(r"(?m)^ray .*?(?= +#|$)", page)
    alone = train("one", steps=40)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    subprocess.run([RAY, *make_token.split()[1:]], check=True, capture_output=True)
    AuthenticationTokenLoader.instance().reset_cache()  # this process has used another
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")  # which allows one node only
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with socket.create_server(("127.0.0.2", 0)) as free:  # Ray would swap 127.0.0.1 for the machine's own address
        address = f"127.0.0.2:{free.getsockname()[1]}"
    nodes = []
    try:
        nodes.extend(start_node(line, tmp_path / f"node{index}", address) for index, line in enumerate(starts))
        monkeypatch.setenv("RAY_ADDRESS", address)
        assert_close(train("two", steps=40, workers=2)["state_dict"], alone["state_dict"], atol=1e-5, rtol=0)
        with pytest.raises(UserError, match="the cluster has 0 free"):
            train("gpus", steps=40, gpus=4)
        with pytest.raises(UserError, match="(?s)Worker 1 failed.*no luck on rank 1, with the run's own input"):
            train("unlucky", steps=40, workers=2, seed=13)
    finally:
        for node in reversed(nodes):
            for process in [*psutil.Process(node.pid).children(recursive=True), node]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        AuthenticationTokenLoader.instance().reset_cache()


def test_a_table_holds_means_and_sample_deviations():
    assert summarise([{"a": 1, "id": "x"}, {"a": 3, "b": 5.0}]) == {"a": (2, 2**0.5, 2), "b": (5, None, 1)}


@pytest.mark.gpu
@pytest.mark.skipif(count_gpus() < 2, reason="needs two GPUs")
def test_two_gpus_learn_what_one_does():
    assert_close(
        train("two", steps=40, gpus=2)["state_dict"], train("one", steps=40, gpus=1)["state_dict"], atol=1e-5, rtol=0
    )
