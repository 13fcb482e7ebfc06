"""A picture of a robot at its home pose."""

from pathlib import Path

import mujoco
import numpy as np
from PIL import Image, ImageDraw

from sinew.conf.robot import Robot
from sinew.launchers.reports.video import aim, off_screen, staged
from sinew.tasks.robots.plant import Plant

SIZE = 400  # pixels, of each view
VIEWS = {"facing right": 90, "from the front": 180, "feet of one colour step together": 135}  # azimuth in degrees
PHASE_COLOURS = (0.95, 0.5, 0.1, 1), (0.2, 0.8, 0.3, 1)


def draw(robot: Robot, path: Path) -> bool:
    """False if it cannot be rendered."""
    return off_screen(_draw, robot, path)


def _draw(robot: Robot, path: Path) -> None:
    plant, camera = Plant(robot, staged(robot)), mujoco.MjvCamera()
    for foot in robot.feet:
        plant.model.geom(foot.geoms[0]).rgba = PHASE_COLOURS[foot.phase > 0]
    aim(camera, robot)
    solid = plant.model.geom_bodyid > 0
    centres, radii = plant.data.geom_xpos[solid], plant.model.geom_rbound[solid]
    camera.lookat = (centres.min(axis=0) + centres.max(axis=0)) / 2
    camera.distance = 2.7 * (np.linalg.norm(centres - camera.lookat, axis=1) + radii).max()
    picture = Image.new("RGB", (SIZE * len(VIEWS), SIZE))
    with mujoco.Renderer(plant.model, SIZE, SIZE) as renderer:
        for index, (caption, camera.azimuth) in enumerate(VIEWS.items()):
            renderer.update_scene(plant.data, camera)
            picture.paste(Image.fromarray(renderer.render()), (index * SIZE, 0))
            ImageDraw.Draw(picture).text((index * SIZE + 8, 6), caption, font_size=16)
    picture.save(path)
