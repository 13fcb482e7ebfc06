from pathlib import Path

import pytest

from sinew.launchers.cli import set_environment

set_environment()


@pytest.fixture(scope="session")
def shared_data():
    """Third-party logs and policies, which the repository does not carry."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party Go2 logs and policy are not in ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
