import pytest
from numba.core.codegen import JITCPUCodegen

from mcsim.kernels import cache
from mcsim.kernels.jit import kernel, runs_without_compiling


def double(x):
    return 2 * x


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(double, "__module__", "mcsim.errors")
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path / "kernels")
    return tmp_path / "kernels"


def is_cached(argument=1):
    return runs_without_compiling(lambda: kernel(double)(argument))


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[:-9], lambda data: data[:999] + b"?" + data[1000:]]
)
def test_a_damaged_cache_heals(folder, damage):
    kernel(double)(1)
    assert is_cached()
    assert not is_cached(1.5)
    (file,) = folder.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert not is_cached()
    assert kernel(double)(4) == 8
    assert is_cached()


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    folder.write_text("a file, where the folder should be")
    assert kernel(double)(4) == 8


def test_unlike_processors_keep_their_own_code(folder, monkeypatch):
    kernel(double)(1)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(JITCPUCodegen, "magic_tuple", lambda _: ("another", "processor", ""))
        assert not is_cached()
        kernel(double)(1)
    assert len(list(folder.rglob("*.nbc"))) == 2
    assert is_cached()
