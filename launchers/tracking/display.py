"""How a run looks in MLflow's UI: its line in the list, its description, and the charts that come first."""

import re
from collections.abc import Mapping
from typing import Any

from sinew.launchers.reports.figures import CURVES, Figure, headline, results

OVERVIEW = "0 overview/"  # the UI sorts by name, so the few metrics that matter are logged once more under this
RESULTS_SHOWN = 3


def run_name(command: str, folder: str, metrics: Mapping[str, Any]) -> str:
    """The list's column is narrow, so the command and the result go first."""
    return " · ".join(filter(None, [command, headline(metrics), folder]))


def description(folder: str, metrics: Mapping[str, Any], has_report: bool) -> str:
    """Markdown."""
    lines = [
        f"- **{_literal(figure.name)}: {value:.3g} {figure.unit}**. {figure.meaning}."
        for figure, value in results(metrics)
    ]
    report = " Under Artifacts, report/index.html has the result on one page." * has_report
    return "\n".join([*lines[:4], "", f"Its folder is {_literal(folder)}.{report}"]).replace(" **.", "**.")


def shown_results(metrics: Mapping[str, Any]) -> dict[str, float]:
    first = enumerate(results(metrics)[:RESULTS_SHOWN], 1)
    return {f"{OVERVIEW}{place}. {_spelled(figure)}": value for place, (figure, value) in first}


def shown_curves(row: Mapping[str, float]) -> dict[str, float]:
    return {f"{OVERVIEW}curve - {_spelled(figure)}": row[key] for key, figure in CURVES.items() if key in row}


def _spelled(figure: Figure) -> str:
    """A slash would start a new section, and MLflow refuses a percent sign."""
    unit = figure.unit.replace("/", " per ").replace("%", "percent")
    return re.sub(r"[()]", "", f"{figure.name} in {unit}" if unit else figure.name)


def _literal(text: str) -> str:
    return re.sub(r"[^\w ,/.-]|_", lambda match: f"&#{ord(match[0])};", text)
