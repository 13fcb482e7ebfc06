"""A picture of a robot at its home pose."""

import os
import sys
from pathlib import Path

import mujoco
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from PIL import Image, ImageDraw

from sinew.conf.robot import Robot
from sinew.launchers.evaluate.video import NO_GL, add_scenery, aim
from sinew.tasks.plant import Plant

SIZE = 400  # pixels, of each view
VIEWS = {"facing right": 90, "from the front": 180, "feet of one colour step together": 135}  # azimuth in degrees
PHASE_COLOURS = (0.95, 0.5, 0.1, 1), (0.2, 0.8, 0.3, 1)


def draw(robot: Robot, path: Path) -> bool:
    """False if it cannot be rendered."""
    with ProcessPoolExecutor(1, env={"MUJOCO_GL": os.environ.get("MUJOCO_GL", "egl")}) as pool:
        try:
            pool.submit(_draw, robot, path).result()
        except Exception as error:  # each GL library fails in its own way
            print(f"No picture, since rendering failed: {error}\n{NO_GL}", file=sys.stderr)
            return False
    return True


def _draw(robot: Robot, path: Path) -> None:
    plant, camera = Plant(robot, [add_scenery]), mujoco.MjvCamera()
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
