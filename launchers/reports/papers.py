"""The papers' tables and plots, from whichever runs of a reproduction have finished."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sinew.conf.files import atomic
from sinew.conf.reproduce import Papers, Table
from sinew.conf.runs import CONFIG, PAGE, SUMMARY, read_rows
from sinew.conf.settings import build
from sinew.conf.sweep import Sweep, run_folder
from sinew.launchers.reports import compare, page
from sinew.launchers.reports.plots import panels
from sinew.launchers.reports.table import Cell, summarise

MARKDOWN = "tables.md"
BEST = "best/"  # starts the key of a figure's highest value over the seeds
TRAINING = "training.png"
COMPARED = ("claim", "baselines")  # the parts whose training curves are drawn

type Runs = dict[str, dict[str, list[Path]]]  # those that have finished, by part and setting
type Rows = dict[str, list[Cell | None]]


def write_tables(papers: Papers, folder: Path, budget: float) -> str:
    """As Markdown, which is returned, and as a page with the plots."""
    runs, report = {name: _finished(folder / name) for name in papers.parts}, folder / PAGE.parent
    introduction = "All of ours are simulated, and of a run's last checkpoint: the mean and deviation over its seeds."
    introduction += f" Every run had {budget:g} times its usual steps." * (budget != 1)
    text, html = [introduction], []
    for table in papers.tables:
        if rows := measured(table, runs):
            header, *lines = layout(table, rows)
            text += [f"### {table.title}", _markdown([header, ["---"] * len(header), *lines])]
            html += [page.section(table.title, ""), page.table(header, lines)]
            if table.plot:
                _draw_bars(table, rows, report / table.plot)
                text.append(f"![{table.title}]({PAGE.parent / table.plot})")
                html.append(page.embedded(report / table.plot, table.title))
    curves = {setting: read_rows(folders[0]) for part in COMPARED for setting, folders in runs[part].items()}
    if any(curves.values()):
        compare.draw_curves(curves, report)
        title = "RSR's Figures 6 to 9: training, with each method's first seed"
        text += [f"### {title}", f"![{title}]({PAGE.parent / TRAINING})"]
        html += [page.section(title, ""), page.embedded(report / TRAINING, title)]
    page.write_page(folder, "RSR and SHOES, reproduced", introduction, html)
    with atomic(folder / MARKDOWN) as aside:
        aside.write_text(markdown := "\n\n".join(text) + "\n", encoding="utf-8")
    return markdown


def measured(table: Table, runs: Runs) -> Rows:
    """The rows that have a finished run."""
    every = {setting: [str(table.every), setting] for setting in runs.get(str(table.every), {})}
    rows: Rows = {}
    for name, (part, setting, *fill) in (table.rows | every).items():
        if folders := runs[part].get(setting):
            cells = _summarise(folders)
            rows[name] = [cells.get(key.format(*fill, "")) for key in table.figures.values()]
    return rows


def layout(table: Table, rows: Rows) -> list[list[str]]:
    """The header, our rows with their number of seeds, and the paper's."""
    lines = [["", *table.figures, "Seeds"]]
    for name, cells in rows.items():
        seeds = max((cell.runs for cell in cells if cell), default=0)
        lines.append([name, *(_text(cell) if cell else "" for cell in cells), str(seeds)])
    if table.change and set(table.change) <= set(rows):
        pairs = zip(*(rows[name] for name in table.change), strict=True)
        changes = [f"{one.mean / other.mean - 1:+.0%}" if one and other and other.mean else "" for one, other in pairs]
        lines.append([" against ".join(table.change), *changes])
    lines += [[f"Published: {name}", *map(str, values)] for name, values in table.published.items()]
    return [line + [""] * (len(lines[0]) - len(line)) for line in lines]


def _finished(sweep: Path) -> dict[str, list[Path]]:
    if not (sweep / CONFIG).is_file():
        return {}
    settings, runs = build(Sweep, Sweep.read_config(sweep / CONFIG)), dict[str, list[Path]]()
    for index, point in enumerate(settings.points):
        if (run_folder(sweep, index) / SUMMARY).is_file():
            runs.setdefault(settings.label(point), []).append(run_folder(sweep, index))
    return runs


def _summarise(folders: Sequence[Path]) -> Mapping[str, Cell]:
    summaries = [json.loads((folder / SUMMARY).read_text()) for folder in folders]
    for folder, summary in zip(folders, summaries, strict=True):
        summary |= compare.training_metrics(rows) if (rows := read_rows(folder)) else {}
    cells = summarise(summaries)
    highest = {key: max(summary[key] for summary in summaries if key in summary) for key in cells}
    return cells | {BEST + key: Cell(value, None, cells[key].runs) for key, value in highest.items()}


def _text(cell: Cell) -> str:
    """Three figures, and the deviation to as many places."""
    places = int(np.clip(2 - np.floor(np.log10(abs(cell.mean) or 1)), 0, 4))
    if not cell.std:
        return f"{round(cell.mean, places):g}"
    return f"{cell.mean:.{places}f} ± {cell.std:.{places}f}"


def _markdown(lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _draw_bars(table: Table, rows: Rows, path: Path) -> None:
    width = 0.8 / len(rows)
    with panels(path, f"{table.title} (simulated)", 1) as (axis,):
        for index, (name, cells) in enumerate(rows.items()):
            means, deviations = np.array([(cell.mean, cell.std or 0) if cell else (0, 0) for cell in cells]).T
            axis.bar(np.arange(len(cells)) + (index + 0.5) * width - 0.4, means, width, yerr=deviations, label=name)
        axis.set_xticks(range(len(table.figures)), list(table.figures))
