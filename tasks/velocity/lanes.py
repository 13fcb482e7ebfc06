"""Sinew's own kinds of ground. Each function gives the boxes of one lane; conf/terms.yaml declares them."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from sinew.tasks.velocity.terrain import LENGTH, WIDTH, Box

FLIGHTS = ((0.6, 3.4), (4.6, 5.7))  # m from an end of the lane, between which there are steps
SLAB = 0.3  # m, half the thickness of the boxes that slopes are made of


def stairs(difficulty: float, rise: float, random: Generator) -> Iterator[Box]:
    """Three flights of four steps, up and down, as nested boxes."""
    for x, tread in zip((2.0, 6.0, 10.0), random.permutation([0.275, 0.3, 0.35]), strict=True):
        for step in range(4):
            top = (step + 1) * rise
            yield Box((x, 0.0, top / 2), (0.45 + (3 - step) * tread, WIDTH / 2, top / 2))


def flights(difficulty: float, rise: float, random: Generator, treads: list[float]) -> Iterator[Box]:
    """A hill of stairs, with a landing at each start. `treads` is the range of their depths, in m."""
    shortest, longest = treads
    steps = []  # where each begins, from either end of the lane
    for first, last in FLIGHTS:
        both = random.uniform(shortest, longest, 2)
        steps += [first + step * both for step in range(int((last - first) / longest) + 1)]
    for step, (near, far) in enumerate(steps):
        top = (step + 1) * rise
        yield Box(((near + LENGTH - far) / 2, 0.0, top / 2), ((LENGTH - far - near) / 2, WIDTH / 2, top / 2))


def slopes(difficulty: float, rise: float, random: Generator, steepest: float) -> Iterator[Box]:
    """Two ridges, each 2.5 m up and 2.5 m down, at up to `steepest` rad."""
    for x in (3.0, 9.0):
        yield from _ridge(x, difficulty * steepest, flank=2.5)


def ridges(difficulty: float, rise: float, random: Generator, steepest: float) -> Iterator[Box]:
    """Short ridges that cross the lane and one another at an angle, so that the ground also slopes sideways."""
    for index, x in enumerate(np.linspace(1.4, LENGTH - 1.4, 6)):
        yaw = (-1) ** index * random.uniform(0.3, 0.8)
        yield from _ridge(x, difficulty * steepest, random.uniform(0.7, 1.1), yaw)


def _ridge(x: float, angle: float, flank: float, yaw: float = 0.0) -> Iterator[Box]:
    """Two slabs, whose top faces run for `flank` m from the floor to a crest that passes over `x`."""
    out = flank / 2 * np.cos(angle) - SLAB * np.sin(angle)
    z = flank / 2 * np.sin(angle) - SLAB * np.cos(angle)
    for side in (-1, 1):
        centre = x + side * out * np.cos(yaw), side * out * np.sin(yaw), z
        yield Box(centre, (flank / 2, WIDTH / 2, SLAB), side * angle, yaw)


def obstacles(difficulty: float, rise: float, random: Generator) -> Iterator[Box]:
    """Blocks that a robot meets at an angle, or with one foot."""
    for index, x in enumerate(np.linspace(1.2, LENGTH - 1.2, 8)):
        top = rise * random.uniform(0.7, 1.25)
        half = random.uniform(0.2, 0.45), 1.7, top / 2
        yield Box((x, (-1) ** index * 1.1, top / 2), half, yaw=random.uniform(-0.25, 0.25))


def planks(difficulty: float, rise: float, random: Generator) -> Iterator[Box]:
    """Low, tilted planks that cross one another."""
    for x in np.linspace(1.0, LENGTH - 1.0, 12):
        half = random.uniform(0.15, 0.4), WIDTH / 2 - 0.2, 0.1
        top = rise * random.uniform(0.05, 0.35)
        yield Box((x, 0.0, top - 0.1), half, difficulty * random.uniform(-0.12, 0.12), random.uniform(-0.2, 0.2))
