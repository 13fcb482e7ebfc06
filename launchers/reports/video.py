"""Films policies, with no display."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import mujoco
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from PIL import Image, ImageDraw

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.evaluation.trial import Subject, Trial, drive
from sinew.tasks.robots.looks import dress
from sinew.tasks.robots.model import Edit

TOUR = Trial([(0.5, 0, 0), (1, 0, 0), (0, 0.4, 0), (0, 0, 0.8)], seconds=6.0)
FRAME_RATE = 25
HEIGHT = 480  # pixels
SHADOW = 1024  # pixels across the shadow map
SUN = (-0.25, 0.4, -1.0)  # the way that its light goes
NO_GL = "On Debian or Ubuntu, install EGL with: apt-get install libegl1 libgl1 libgl1-mesa-dri"


def film(subjects: Mapping[str, Subject], path: Path, trial: Trial = TOUR) -> bool:
    """Write an MP4 of subjects side by side, under their captions. False if it cannot be rendered."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return off_screen(_film, subjects, trial, path.resolve())


def off_screen(render: Callable[..., None], *arguments: Any) -> bool:
    """Call `render` in a process of its own. False, with the remedy printed, if there is no GL to do it with."""
    # MuJoCo picks its GL when it is imported, and a broken driver can crash whichever process loads it.
    with ProcessPoolExecutor(1, env={"MUJOCO_GL": os.environ.get("MUJOCO_GL", "egl")}) as pool:
        try:
            pool.submit(render, *arguments).result()
        except UserError:
            raise
        except Exception as error:  # each GL library fails in its own way
            print(f"No video or picture, since rendering failed: {error}\n{NO_GL}", file=sys.stderr)
            return False
    return True


def add_scenery(robot: Robot, spec: mujoco.MjSpec) -> None:
    """A sky, a chequered floor of 25 cm squares, and a sun that follows the robot, so that its shadow stays sharp."""
    texture, builtin = mujoco.mjtTexture, mujoco.mjtBuiltin
    sky = {"type": texture.mjTEXTURE_SKYBOX, "builtin": builtin.mjBUILTIN_GRADIENT}
    spec.add_texture(name="sky", **sky, rgb1=[0.45, 0.6, 0.8], rgb2=[1, 1, 1], width=32, height=192)
    chequer = {"type": texture.mjTEXTURE_2D, "builtin": builtin.mjBUILTIN_CHECKER}
    spec.add_texture(name="chequer", **chequer, rgb1=[0.42, 0.5, 0.58], rgb2=[0.5, 0.58, 0.66], width=64, height=64)
    material = spec.add_material(name="chequer", texuniform=True, texrepeat=[4, 4], specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "chequer"
    spec.geom("floor").material = "chequer"
    sun = spec.body(robot.base).add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=SUN, diffuse=[0.55] * 3)
    sun.mode, sun.pos = mujoco.mjtCamLight.mjCAMLIGHT_TRACK, -3 * robot.height * np.array(SUN)
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.3] * 3, [0.3] * 3
    spec.stat.extent, spec.visual.map.shadowclip = 4 * robot.height, 1.0
    quality = spec.visual.quality
    quality.shadowsize, quality.numslices, quality.numstacks, quality.numquads = SHADOW, 16, 8, 1


def staged(robot: Robot, edits: Sequence[Edit] = ()) -> list[Edit]:
    """These edits of a plant, with the robot's own meshes and the scenery."""
    return [partial(dress, robot), *edits, partial(add_scenery, robot)]


def aim(camera: mujoco.MjvCamera, robot: Robot) -> None:
    """From the side and a little ahead, where the swing of the feet shows best."""
    camera.distance, camera.azimuth, camera.elevation = 0.3 + 2.7 * robot.height, 110, -15


def _film(subjects: Mapping[str, Subject], trial: Trial, path: Path) -> None:
    size = HEIGHT * 4 // 3, HEIGHT
    films = [_frames(caption, subject, trial, size) for caption, subject in subjects.items()]
    options = ["-preset", "veryfast", "-crf", "24"]
    writer = imageio_ffmpeg.write_frames(
        path, (size[0] * len(films), HEIGHT), fps=FRAME_RATE, quality=None, macro_block_size=2, output_params=options
    )
    for index, frames in enumerate(zip(*films, strict=False)):
        if index == 0:
            writer.send(None)  # creates the file, now that rendering is known to work
        writer.send(np.hstack(frames))
    writer.close()


def _frames(caption: str, subject: Subject, trial: Trial, size: tuple[int, int]) -> Iterator[np.ndarray]:
    runner, plant = replace(subject, edits=staged(subject.robot, subject.edits)).start(trial)
    trace = drive(runner, plant, trial)
    model, data, camera = plant.model, plant.data, mujoco.MjvCamera()
    model.vis.global_.offwidth, model.vis.global_.offheight = size
    model.vis.quality.offsamples = 0
    aim(camera, subject.robot)
    if trial.course:  # from further off and a little behind, where the risers show
        camera.distance, camera.azimuth = 1.3 * camera.distance, 65
    camera.lookat = trace["qpos"][0, :3]
    seconds = len(trace.time) * trace.period if trace.crossed else trial.seconds
    with mujoco.Renderer(model, size[1], size[0]) as renderer:
        for time in np.arange(0, seconds, 1 / FRAME_RATE):
            row = min(round(time / trace.period), len(trace.time) - 1)
            data.qpos = trace["qpos"][row]
            mujoco.mj_kinematics(model, data)
            mujoco.mj_camlight(model, data)
            camera.lookat += 0.3 * (data.qpos[:3] - (0, 0, 0.2 * subject.robot.height) - camera.lookat)
            renderer.update_scene(data, camera)
            image = Image.fromarray(renderer.render())
            state = "fell" if trace.fell and time > trace.time[-1] else "simulated"
            vx, vy, yaw = trace["command"][row]
            text = f"{caption}   vx {vx:.1f}  vy {vy:.1f}  yaw {yaw:.1f}   {state}"
            ImageDraw.Draw(image).text((6, 4), text.strip(), "black", font_size=size[1] // 20)
            yield np.asarray(image)
