"""`make bench`: prints a table for each part, and keeps every row in bench.json as soon as it is measured."""

import json
import os
import sys
from dataclasses import asdict
from importlib import import_module

from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.process import Failed, Row, run
from benchmarks.settings import Bench
from benchmarks.steps import GO2, rates
from sinew.conf.errors import UserError
from sinew.conf.files import atomic
from sinew.conf.settings import parse
from sinew.launchers.cli import set_environment
from sinew.launchers.folder import conclude, new_folder

# Made ahead, or whichever command came first would pay for it.
STORE = "import mlflow, sinew.conf.runs as runs; mlflow.MlflowClient(runs.tracking_uri()).search_experiments()"


def bench(settings: Bench) -> bool:
    """Answers whether every measurement ran."""
    folder = new_folder(settings.out, "bench")
    if not settings.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    cores = len(os.sched_getaffinity(0))
    machine = f"{cores} cores" + " and a GPU" * settings.gpus
    run([sys.executable, "-c", STORE], folder / "store.log")
    ceiling = rates(folder, settings.seconds, *GO2, "gpus=0")["rollout"]  # this also warms the caches
    parts: dict[str, list[Row]] = {}
    for part in settings.chosen("only"):
        rows = parts[part] = []
        for row in import_module(f"benchmarks.{part}").measure(settings, folder):
            rows.append(row)
            print("  ".join(f"{key}={_cell(value)}" for key, value in row.items() if key != "runs"), flush=True)
            with atomic(folder / "bench.json") as path:
                record = {"settings": asdict(settings), "cores": cores, "rollout": ceiling, **parts}
                path.write_text(json.dumps(record, indent=2) + "\n")
        columns = list({key: None for row in rows for key in row if key != "runs"})
        table = Table(*columns, box=box.MARKDOWN)
        for row in rows:
            table.add_row(*(_cell(row.get(key)) for key in columns))
        print(f"\n{part}, on {machine}, where mujoco.rollout takes {ceiling:,.0f} Go2 steps a second:")
        Console(markup=False, width=240).print(table)
    conclude({}, folder)
    return not any("failed" in row for rows in parts.values() for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)


if __name__ == "__main__":
    set_environment()
    try:
        sys.exit(not bench(parse(Bench, sys.argv[1:])))
    except (UserError, Failed) as error:
        sys.exit(f"bench: {error}")
