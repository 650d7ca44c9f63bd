import sys
from pathlib import Path

import pytest

from mcsim.cli import main


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data sets, which lies outside the repository."""
    folder = Path(__file__).parents[2] / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("needs third-party data sets in ../shared/reference")
    return folder


@pytest.fixture
def command(monkeypatch, tmp_path, capsys):
    """Runs a command in this process and in `tmp_path`, giving its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mcsim", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
