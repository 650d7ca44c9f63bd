"""Helper processes that fill the cache, and long kernels that are called by their symbols."""

import subprocess
import sys

import joblib
import pytest

from mcsim.kernels import ahead, cache
from mcsim.kernels.jit import kernel

CALLS = [f"mcsim.kernels.vectors:dot({kind}[::1], {kind}[::1],)" for kind in ("int8", "int16")]


def triple(x):
    return 3 * x


@pytest.fixture
def started(tmp_path, monkeypatch):
    """The helpers that get started, on three cores with an empty cache."""
    listed = tmp_path / "signatures.txt"
    stale = "mcsim.kernels.vectors:gone(int8,)\tmine\n"
    listed.write_text("".join(f"{call}\tmine other\n" for call in CALLS) + stale)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path / "mcsim-kernels")
    monkeypatch.setattr(ahead, "LIST", listed)
    monkeypatch.setattr(ahead, "_FEWEST_KERNELS", 2)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    monkeypatch.setattr(triple, "__module__", "mcsim.errors")
    helpers, start = [], ahead._start
    monkeypatch.setattr(ahead, "_start", lambda calls: helpers.append(start(calls)) or helpers[-1])
    return helpers


def test_helpers_fill_the_cache_and_a_warm_one_starts_none(started):
    with ahead.compiling_ahead(["mine"]):
        assert kernel(triple)(2) == 6
        (helper,) = started
        helper.wait()
    assert not ahead._missing({"mine"})
    with ahead.compiling_ahead(["mine"]):
        assert kernel(triple)(2) == 6
        assert kernel(triple)(0.5) == 1.5
    assert started == [helper]


def test_no_helper_outlives_the_block_or_its_parent(started):
    with pytest.raises(KeyboardInterrupt), ahead.compiling_ahead(["mine"]):
        kernel(triple)(2)
        raise KeyboardInterrupt
    assert started[0].returncode is not None
    orphan = ahead._start(CALLS)
    orphan.communicate()  # closes the pipe, as the parent's death would
    assert len(ahead._missing({"mine"})) == len(CALLS)


@pytest.mark.parametrize("trouble", ["one core", "no cache", "no program", "failing", "unlisted"])
def test_helpers_are_done_without(started, trouble, tmp_path, monkeypatch):
    if trouble == "one core":
        monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    elif trouble == "no cache":
        (tmp_path / "mcsim-kernels").write_text("a file, where the folder should be")
    elif trouble == "no program":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    elif trouble == "failing":
        monkeypatch.setattr(ahead, "_PROGRAM", "raise SystemExit(1)")
    with ahead.compiling_ahead(["unlisted" if trouble == "unlisted" else "mine"]):
        assert kernel(triple)(2) == 6
    assert len(started) == (trouble == "failing")


def test_the_list_is_not_far_out_of_date():
    """If this fails, run scripts/list_signatures. A few stale lines cost users little."""
    current = []
    for line in ahead.LIST.read_text().splitlines():
        try:
            compiled, signature = ahead.resolve(line.partition("\t")[0])
            current.append(len(signature) == compiled.py_func.__code__.co_argcount)
        except (ImportError, AttributeError):
            current.append(False)
    assert sum(current) > 0.75 * len(current)


def test_a_cached_kernel_finds_a_callee_that_was_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    calling = """
import numpy as np
from mcsim.kernels.vectors import add_rows, combine_rows
out = np.empty(9)
if {callee_first}:
    add_rows(np.ones((2, 9)), 2, np.zeros(2), 1.0, out)
combine_rows(np.ones((2, 9)), 2, np.array([1.0, 2.0]), out)
print(out.sum(), len(combine_rows.stats.cache_hits))
"""

    def run(hash_seed, callee_first):
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        program = calling.format(callee_first=callee_first)
        return subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert run("0", False) == ["27.0", "0"]
    (callee,) = tmp_path.rglob("add_rows-*")
    callee.unlink()
    assert run("1", True) == ["27.0", "1"]
    assert run("2", False) == ["27.0", "1"]
