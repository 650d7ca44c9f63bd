import mcsim


def test_the_version_is_printed(command):
    assert command("--version") == (0, f"mcsim {mcsim.__version__}\n", "")
