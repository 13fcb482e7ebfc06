"""`sinew play`: films a policy, or drives it in real time."""

from sinew.conf.errors import UserError
from sinew.conf.evaluate import Play
from sinew.launchers.evaluate.courses import COURSES
from sinew.launchers.evaluate.live import play_live
from sinew.launchers.evaluate.protocols import CROSSING_SPEED
from sinew.launchers.evaluate.subjects import default_run, find_subject
from sinew.launchers.evaluate.trial import Trial
from sinew.launchers.evaluate.video import TOUR, record
from sinew.launchers.folder import conclude, new_folder

VIDEO_SECONDS = 12.0
COURSE_SECONDS = 30.0
VIDEO_HEIGHT = 360


def play(settings: Play) -> None:
    run = settings.run or default_run(settings)
    subject = find_subject(run, settings)
    course = COURSES[settings.course] if settings.course else None
    commands = [(CROSSING_SPEED, 0.0, 0.0)] if course else TOUR.commands
    trial = Trial(
        [settings.command] if settings.command else commands,
        settings.seconds or (COURSE_SECONDS if course else VIDEO_SECONDS),
        steer=course is not None,
        course=course,
    )
    subject.start(trial)  # a broken export is refused before anything is written or moves
    same = [f"run={run}", *(f"{key}={value}" for key in ("robot", "shoe") if (value := getattr(settings, key)))]
    if settings.live or settings.source == "go2":
        conclude(*play_live(settings, subject, trial), "eval", *same)
        return
    folder = new_folder(settings.out, "play")
    path = folder / "play.mp4"
    policy, robot = subject.policy, subject.robot
    if not record(policy, robot, path, subject.edits, plant=subject.plant, trial=trial, height=VIDEO_HEIGHT):
        raise UserError("No video was written.")
    conclude({"video": path}, folder, "play", *same, "live=true")
