import json
from pathlib import Path

import pytest

from sinew.conf.errors import UserError
from sinew.conf.files import write_yaml
from sinew.conf.reproduce import Reproduce, load_papers
from sinew.conf.robot import load_robot
from sinew.conf.settings import parse
from sinew.conf.sweep import Sweep, run_folder
from sinew.launchers.cli import run
from sinew.launchers.commands import reproduce
from sinew.launchers.commands.sweep import settings_of
from sinew.launchers.reports.papers import write_tables

PAPERS = load_papers()


def sweep_of(name, *keys):
    out = Path("all", name).resolve()
    return parse(Sweep, reproduce.sweep_keys(parse(Reproduce, keys), PAPERS.parts[name], out))


def finish(sweep, summaries):
    """Leaves what a sweep would, whose first runs gave these summaries."""
    folder = Path(sweep.out)
    write_yaml(folder / "config.yaml", sweep.to_config() | {"command": "sweep", "of": sweep.command, "out": None})
    for index, summary in enumerate(summaries):
        run_folder(folder, index).mkdir(exist_ok=True)
        (run_folder(folder, index) / "summary.json").write_text(json.dumps(summary))
    (folder / "summary.json").write_text(json.dumps({"failed": len(sweep.points) - len(summaries)}))


def test_every_part_is_a_valid_sweep_and_every_row_names_one_of_its_settings():
    labels = {}
    for name, part in PAPERS.parts.items():
        sweep = sweep_of(name)
        assert settings_of(sweep, sweep.points[-1]).seed == part.seeds - 1
        labels[name] = set(map(sweep.label, sweep.points))
    assert all(setting in labels[part] for table in PAPERS.tables for part, setting, *_ in table.rows.values())
    assert all(len(row) <= len(table.figures) for table in PAPERS.tables for row in table.published.values())


def test_the_claims_two_arms_differ_only_in_the_rs_model_which_is_this_reproductions_own():
    sweep = sweep_of("claim")
    rsr, eiwm = (settings_of(sweep, point).to_config() for point in (sweep.points[0], sweep.points[3]))
    assert {key for key in rsr if rsr[key] != eiwm[key]} == {"method"}
    assert rsr["rs"] == str(Path("all/rs/run0").resolve())


def test_searches_do_not_run_where_the_scores_are_taken():
    rs, adapt = (settings_of(sweep, sweep.points[0]) for sweep in map(sweep_of, ("rs-search", "adapt-search")))
    assert load_robot(rs.robot).plant == "belt" and adapt.shoe not in ("flat", "skates")


@pytest.mark.parametrize(("name", "steps"), [("adapt", 3000), ("adapt-short", 1000), ("rs", None)])
def test_a_smaller_budget_scales_each_parts_own_steps(name, steps):
    sweep = sweep_of(name, "budget=0.1", "seeds=2")
    assert settings_of(sweep, sweep.points[0]).steps == steps and sweep.axes["seed"] == ["0", "1"]


def test_only_takes_papers_and_parts_and_adds_what_they_need():
    assert parse(Reproduce, ["only=claim,adapt"]).chosen(PAPERS) == ["rs", "claim", "adapt"]
    assert parse(Reproduce, ["ONLY=shoes"]).chosen(PAPERS) == [name for name in PAPERS.parts if "adapt" in name]
    with pytest.raises(UserError, match="Did you mean 'claim'"):
        parse(Reproduce, ["only=clam"])


def test_tables_hold_the_mean_deviation_best_and_change_of_the_runs_that_have_finished():
    finish(sweep_of("claim"), [{"error/planar": value} for value in (0.02, 0.03, 0.04, 0.12)])
    finish(sweep_of("adapt"), [{"parity/before": 60, "parity/after": value} for value in (90, 94, 98)])
    text = write_tables(PAPERS, Path("all"), budget=0.5)
    assert "| rsr | 0.0300 ± 0.0100 |  |  |  |  | 3 |" in text and "| eiwm | 0.12 |  |  |  |  | 1 |" in text
    assert "| rsr against eiwm | -75% |" in text and "| shoes | 94.0 ± 4.0 | 98 | 3 |" in text
    assert "0.5 times" in text and "Table 9" not in text and "| iwm |" not in text
    assert Path("all/tables.md").read_text(encoding="utf-8") == text and Path("all/report/parity.png").is_file()


def test_a_part_that_fails_spares_the_others_and_resume_runs_only_what_is_left(monkeypatch):
    started = []

    def sweep(settings):
        started.append(Path(settings.out or settings.resume).name)
        if started == ["adapt"]:
            finish(settings, [])
            raise UserError("1 of 1 runs did not finish.")
        settings.out = settings.out or settings.resume
        finish(settings, [{"parity/after": 91.5}])

    monkeypatch.setattr(reproduce, "sweep", sweep)
    with pytest.raises(UserError, match="adapt: 1 of 1"):
        run("reproduce", ["only=adapt,adapt-short", "seeds=1", "out=all"])
    assert "| 91.5 |" in Path("all/tables.md").read_text(encoding="utf-8")
    run("reproduce", ["resume=all"])
    assert started == ["adapt", "adapt-short", "adapt"]
    assert json.loads(Path("all/summary.json").read_text())["parts"] == 2
    with pytest.raises(UserError, match="not budget"):
        run("reproduce", ["resume=all", "budget=0.5"])
