from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data sets, which lies outside the repository."""
    folder = Path(__file__).parents[2] / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("needs third-party data sets in ../shared/reference")
    return folder
