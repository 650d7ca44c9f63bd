"""Where the tests find their stored inputs."""

from pathlib import Path

TEST_DATA = Path(__file__).with_name("data")
