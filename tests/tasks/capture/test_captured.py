"""Recording and replaying, on small functions."""

import itertools

import numpy as np
import pytest
import torch
import warp as wp
from torch.testing import assert_close

from sinew.tasks.capture.captured import Captured
from sinew.tasks.capture.stages import if_any, on_host


@wp.kernel
def double(values: wp.array[float]):
    values[wp.tid()] *= 2.0


def call(function, times=10, **options):
    captured = Captured(function, "cpu", "It", **options)
    return [captured().clone() for _ in range(times)], captured


def test_a_replay_runs_no_python_but_its_host_calls_and_skips_what_has_an_empty_mask():
    count, total, ran, seen = torch.zeros(()), torch.zeros(3), [], []

    def step():
        ran.append(None)
        count.add_(1)
        on_host(lambda: seen.append(count.item()))
        due = count % 4 == 0
        if_any(due, lambda: total.add_(due * count))
        scratch = torch.zeros(3)
        scratch[1] = 5
        scratch += total
        wp.launch(double, 3, [wp.from_torch(scratch)], device="cpu")
        return scratch

    results, _ = call(step, 12)
    assert results[-1].tolist() == [2 * (4 + 8 + 12), 2 * (5 + 4 + 8 + 12), 2 * (4 + 8 + 12)]
    assert seen == list(range(1, 13)) and len(ran) == 4


@pytest.mark.parametrize("seed", range(3))
def test_replayed_descent_with_random_numbers_equals_the_eager_one(seed):
    def run(replayed):
        torch.manual_seed(seed)
        network = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.ELU(), torch.nn.Linear(8, 1))
        adam = torch.optim.Adam(network.parameters(), torch.tensor(0.01), fused=True)

        def descend():
            points = torch.randn(16, 3) + torch.rand(3) * torch.randint(3, (3,))
            loss = (network(points) - points.amax(1, keepdim=True)).square().mean()
            adam.zero_grad()
            loss.backward()
            adam.step()
            return loss.detach()

        step = Captured(descend, "cpu", "It", check=True) if replayed else descend
        losses = []
        for _ in range(20):
            adam.param_groups[0]["lr"].mul_(0.9)
            losses.append(step().clone())
        assert not replayed or step.graph
        return losses, network.state_dict()

    assert_close(run(replayed=True), run(replayed=False), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (lambda values: values * values.sum().item(), "reads a value back"),
        (lambda values: values * values.tolist()[0], "reads a value back"),
        (lambda values: values + float(np.asarray(values).max() > 7), "reads a value back"),
        (lambda values: values + 1 if values[0] > 7 else values, "reads a value back"),
        (lambda values: values[values > 0], "selects by a mask"),
        (lambda values: values.unique(), "selects by a mask"),
        (lambda values: (values - 7).nonzero(), "makes a list of ids"),
        (lambda values: values * torch.tensor([1.0, 2.0]), "builds a tensor"),
    ],
)
def test_a_function_that_waits_for_the_host_says_so_and_goes_on_eagerly(operation, cause, capsys):
    values = torch.zeros(2)
    results, _ = call(lambda: operation(values.add_(1)))
    assert_close(results, [operation(torch.full((2,), float(step))) for step in range(1, 11)])
    assert f"It cannot be replayed from a graph, and runs at the plain speed: it {cause}" in capsys.readouterr().out


def test_state_that_is_rebound_and_numbers_that_change_are_not_frozen(capsys):
    state, count = [torch.zeros(())], itertools.count(1)

    def rebinding():
        state[0] = state[0] + 1
        return state[0]

    for function in (rebinding, lambda: torch.ones(()) * next(count)):
        assert [value.item() for value in call(function)[0]] == list(range(1, 11))
        assert "changes from one call to the next" in capsys.readouterr().out


def test_work_that_no_tape_sees_fails_the_check_of_the_first_replay(capsys):
    values = torch.zeros(2)
    hidden = values.numpy()

    def step():
        hidden[:] += 1
        return values * 2

    results, _ = call(step, check=True)
    assert [value[0].item() for value in results] == list(range(2, 22, 2))
    assert "first replay differed" in capsys.readouterr().out


def test_a_doubt_brings_in_a_number_that_was_changed():
    settings = {"gain": 2.0}
    _, captured = call(lambda: torch.ones(()) * settings["gain"])
    settings["gain"] = 3.0
    captured.doubt()
    assert [captured().item() for _ in range(4)] == [3] * 4 and captured.graph
