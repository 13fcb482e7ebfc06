"""`sinew play`: films a policy, or drives it in real time."""

import math
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.evaluate import CONDITIONS, Play
from sinew.launchers.folder import conclude, new_folder, write_summary
from sinew.launchers.reports.video import TOUR, film, staged
from sinew.launchers.reports.viewer import SPACE, Keyboard, require_display, viewer
from sinew.launchers.subjects import default_run, find_subject, terrain_of
from sinew.tasks.driving import check_source, open_robot
from sinew.tasks.evaluation.courses import COURSES
from sinew.tasks.evaluation.live import LiveDrive
from sinew.tasks.evaluation.protocols import CROSSING_SPEED, showcase
from sinew.tasks.evaluation.trial import Subject, Trial
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.driven import Reading

VIDEO_SECONDS, COURSE_SECONDS, HARDWARE_SECONDS = 12.0, 30.0, 30.0


def play(settings: Play) -> None:
    run = settings.run or default_run(settings)
    subject = find_subject(run, settings)
    check_source(settings, subject.robot, Runner(subject.policy, subject.robot))
    if settings.live:
        require_display()
    course = COURSES[settings.course] if settings.course else None
    commands = [(CROSSING_SPEED, 0.0, 0.0)] if course else TOUR.commands
    trial = Trial(
        [settings.command] if settings.command else commands,
        settings.seconds or (COURSE_SECONDS if course else VIDEO_SECONDS),
        steer=course is not None,
        course=course,
    )
    same = [f"run={run}", *settings.given_keys("robot", "shoe", *CONDITIONS)]
    folder = new_folder(settings.out, "play")
    if settings.live or settings.on_hardware:
        conclude(_drive(settings, subject, trial, folder), folder, "eval", *same)
        return
    path = folder / "play.mp4"
    if not (settings.command or settings.seconds or course):
        trial = showcase(subject.robot, terrain_of(run)) or trial
    if not film({"": subject}, path, trial):
        raise UserError("No video was written.")
    conclude({"video": path}, folder, "play", *same, "live=true")


def _drive(settings: Play, subject: Subject, trial: Trial, folder: Path) -> dict[str, float]:
    """The viewer shows the simulated robot, or a model that follows the real one."""
    runner, shown = replace(subject, edits=staged(subject.robot, subject.edits)).start(trial)
    keyboard, drive = Keyboard(settings.command, runner.limits), LiveDrive(runner, shown)
    seconds = settings.seconds or (math.inf if settings.live else HARDWARE_SECONDS)

    def command(reading: Reading) -> np.ndarray | None:
        if drive.robot is not shown:
            shown.data.qpos[:7], shown.data.qpos[shown.qpos_ids] = (
                (*drive.robot.position, *reading.quat),
                reading.joint_pos,
            )
        return None if closed.is_set() else keyboard.command

    try:
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            closed = stack.enter_context(viewer(shown, keyboard)) if settings.live else Event()
            if settings.on_hardware:
                from sinew.datamodules.logs.write import streaming_log  # a video should not wait for Polars

                log = stack.enter_context(streaming_log(folder / "logs" / "walk.csv", subject.robot))
                real = open_robot(
                    settings, subject.robot, runner, runner.act, edits=subject.edits, command=settings.command, log=log
                )
                drive.robot = stack.enter_context(real)
                drive.robot.reset(pose=runner.home)
                drive.robot.set_gains(runner.kp, runner.kd)
                print(
                    "Walking. The remote's sticks add to the command; its stop or Ctrl-C goes to damping.", flush=True
                )
            drive.walk(seconds, command)
            while drive.robot.fallen and not settings.on_hardware:
                runner.reset()
                shown.reset((-1 if trial.course else 0, 0, 0), pose=runner.home)
                keyboard.press(SPACE)
                drive.walk(seconds, command)
    finally:
        write_summary(folder, drive.metrics)
    if drive.falls and settings.on_hardware:
        raise UserError(f"The robot fell after {drive.metrics['seconds']:.1f} s, and is in damping.")
    return drive.metrics
