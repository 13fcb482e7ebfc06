import numpy as np
import pytest
import torch

from sinew.conf.robot import load_robot


@pytest.fixture(scope="session")
def go2():
    return load_robot("go2")


@pytest.fixture
def readings():
    """A stream of distinct sensor readings, each with a command."""
    from sinew.tasks.plant import Reading

    random = np.random.default_rng(0)
    quats = random.normal([4, 0, 0, 0], 0.3, (12, 4))
    quats /= np.linalg.norm(quats, axis=1, keepdims=True)
    return [
        (Reading(*random.normal(size=(2, 12)), quat, random.normal(size=3)), random.uniform(-0.5, 0.5, 3))
        for quat in quats
    ]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
