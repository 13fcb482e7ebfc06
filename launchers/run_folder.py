"""A training run's folder: making one that stands alone, reopening it, and branching from one of its checkpoints."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sinew.conf import user_code
from sinew.conf.errors import UserError
from sinew.conf.files import atomic, write_yaml
from sinew.conf.robot import Robot
from sinew.conf.runs import CHECKPOINT, CONFIG, OWN_ROBOT, RUN_ID, SUMMARY, find_run, kept_checkpoint, named_checkpoint
from sinew.conf.training import Training
from sinew.launchers.folder import LOCK, STARTING, locked, new_folder
from sinew.tasks.robots.model import save_robot

RESULTS = (SUMMARY, "policy", "report", "rs.pt", "calibrated.xml")  # what a run writes when it finishes
EARLIER = "earlier"  # where they go when it trains on
OUTPUTS = (*RESULTS, EARLIER, CHECKPOINT.parts[0], RUN_ID, LOCK)  # all else is what a run needs to go on


@contextmanager
def run_folder(
    settings: Training, robot: Robot | None, save_inputs: Callable[[Path], None] | None, check: Callable[[], object]
) -> Iterator[Path]:
    """The folder, locked against other trainers. `check` may refuse the run once the user's code can be imported."""
    source = find_run(settings.resume) if settings.resume else None
    if source:
        user_code.prefer(source / user_code.CODE)
    for key, reference in settings.references().items():
        user_code.resolve(reference, key)
    check()
    start = named_checkpoint(settings.resume) if settings.resume else None
    if source and start in (None, source / CHECKPOINT):
        if settings.out:
            raise UserError("A resumed run goes on in place. To branch into out=, resume one of its step-N.ckpt.")
        folder = source
    else:
        folder = new_folder(settings.out, settings.command + (f"-{robot.name}" if robot else ""))
    with locked(folder):
        if folder != source:
            (folder / STARTING).touch()
            if source and start:
                _branch(source, start, folder)
            else:
                _save_inputs(folder, robot, save_inputs)
        user_code.copy_imported(folder / user_code.CODE)
        write_yaml(folder / CONFIG, settings.to_stored())
        (folder / STARTING).unlink(missing_ok=True)
        yield folder


def set_results_aside(folder: Path, steps: int) -> None:
    """Before a newer checkpoint is written: nothing stale may pass for current, and nothing is lost."""
    if not (folder / SUMMARY).is_file():
        return
    if not (folder / kept_checkpoint(steps)).exists():
        with atomic(folder / kept_checkpoint(steps)) as aside:
            shutil.copyfile(folder / CHECKPOINT, aside)
    earlier = folder / EARLIER / kept_checkpoint(steps).stem
    earlier.mkdir(parents=True, exist_ok=True)
    for name in RESULTS:
        if (folder / name).exists():
            (folder / name).replace(earlier / name)


def _save_inputs(folder: Path, robot: Robot | None, save_inputs: Callable[[Path], None] | None) -> None:
    if robot and not robot.is_shipped:
        save_robot(robot, folder / OWN_ROBOT.parent)
    if save_inputs:
        save_inputs(folder)


def _branch(source: Path, checkpoint: Path, folder: Path) -> None:
    """Going back in place would lose the later training, so an earlier checkpoint goes on in a new folder."""
    for path in source.iterdir():
        if path.name not in (*OUTPUTS, CONFIG) and path != folder:
            if path.is_dir():
                shutil.copytree(path, folder / path.name, dirs_exist_ok=True)
            else:
                shutil.copyfile(path, folder / path.name)
    with atomic(folder / CHECKPOINT) as aside:
        shutil.copyfile(checkpoint, aside)
