"""`sinew reproduce`: the sweeps behind both papers' tables, and then the tables."""

import json
from dataclasses import replace
from pathlib import Path

from sinew.conf.errors import UserError
from sinew.conf.files import write_yaml
from sinew.conf.reproduce import Part, Reproduce, load_papers
from sinew.conf.robot import load_robot
from sinew.conf.runs import CONFIG, OWN_ROBOT, SUMMARY, find_run
from sinew.conf.settings import parse
from sinew.conf.sweep import Sweep, run_folder
from sinew.launchers.commands.sweep import settings_of, sweep
from sinew.launchers.folder import conclude, locked, new_folder
from sinew.launchers.reports.papers import write_tables
from sinew.launchers.signals import Interrupted
from sinew.launchers.tracking.client import MlflowRun
from sinew.tasks.robots.model import save_robot


def reproduce(settings: Reproduce) -> None:
    papers = load_papers()
    folder = find_run(settings.resume) if settings.resume else new_folder(settings.out, "reproduce")
    config = settings.to_config() | {"out": None, "resume": None}
    with locked(folder), MlflowRun(folder, {key: config[key] for key in ("command", "budget", "seeds")}) as tracked:
        write_yaml(folder / CONFIG, config)
        failures: dict[str, str] = {}
        try:
            for name in settings.chosen(papers):
                if not _is_done(folder / name) and papers.parts[name].rs not in failures:
                    print(f"\nPart {name}", flush=True)
                    try:
                        sweep(parse(Sweep, sweep_keys(settings, papers.parts[name], folder / name)))
                    except UserError as error:  # the other parts may have hours of work that does not need this one
                        failures[name] = f"{name}: {error}"
        except Interrupted:
            conclude({}, folder, "reproduce", f"resume={folder}")
            raise
        finally:
            tables = write_tables(papers, folder, settings.budget)
        done = sum(_is_done(folder / name) for name in papers.parts)
        tracked.finish({"parts": done, "failed": len(failures)}, "FAILED" if failures else "FINISHED")
    print(f"\n{tables}", end="")
    if failures:
        raise UserError("\n".join([*failures.values(), f"To try again: sinew reproduce resume={folder}"]))
    conclude({}, folder, "ui")


def sweep_keys(settings: Reproduce, part: Part, out: Path) -> list[str]:
    """What `sinew sweep` is given for one part."""
    parallel = [f"parallel={settings.parallel}"] if settings.parallel else []
    if (out / CONFIG).is_file():
        return [f"resume={out}", *parallel]
    keys = [f"command={part.command}", *part.keys]
    if part.command != "adapt":
        keys.append(f"config={_write_robot(part, out)}")
    if part.scaled and settings.budget != 1:
        whole = parse(Sweep, keys)
        steps = settings_of(whole, whole.points[0]).budget
        assert steps
        keys.append(f"steps={max(1, round(settings.budget * steps))}")
    return [*keys, f"seeds={settings.seeds or part.seeds}", f"out={out}", *parallel]


def _write_robot(part: Part, out: Path) -> Path:
    """Gives a config that names an X02 with the part's plant, and with this reproduction's own RS model."""
    inputs = out.parent / "inputs" / out.name
    rs = str(run_folder(out.parent / part.rs, 0)) if part.rs else None
    save_robot(replace(load_robot("x02"), plant=part.plant, rs=rs), inputs / OWN_ROBOT.parent)
    write_yaml(inputs / "keys.yaml", {"robot": str(inputs / OWN_ROBOT)})
    return inputs / "keys.yaml"


def _is_done(sweep_folder: Path) -> bool:
    summary = sweep_folder / SUMMARY
    return summary.is_file() and not json.loads(summary.read_text())["failed"]
