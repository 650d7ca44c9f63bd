"""Stored fits are reused only while all that the code reads is as it was."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numba
import numpy as np
import pytest

import mcsim
from mcsim.contracts import checked_by
from mcsim.errors import RunError

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
HERE = "Path(__file__).parent"


def own_error(results, label="own"):
    return set(results.error.sel(estimator=label).values.flat)


@pytest.mark.parametrize(
    ("expression", "parameter"),
    [
        ("np.loadtxt('in/k.txt')", ""),
        (f"({HERE} / 'in' / 'k.txt').read_text()", ""),
        ("np.memmap('in/k.txt')[0] - ord('0')", ""),
        ("ThreadPoolExecutor(1).submit(np.loadtxt, 'in/k.txt').result()", ""),
        ("Path(given).read_text()", ", given = 'in/k.txt'"),
        ("paths[0].read_text()", ", paths = ['in/k.txt']"),
        ("(folder / 'k.txt').read_text()", ", folder = 'in'"),
        pytest.param("subprocess.check_output(['cat', 'in/k.txt'])", "", marks=posix),
        pytest.param(
            "subprocess.getoutput(f'cd {folder}; cat k.*')", ", folder = 'in'", marks=posix
        ),
        pytest.param("subprocess.getoutput('sh outer.sh')", "", marks=posix),
    ],
)
def test_a_changed_input_recomputes_the_method_that_reads_it(here, caplog, expression, parameter):
    Path("in").mkdir()
    Path("in/k.txt").write_text("2")
    Path("outer.sh").write_text(". ./inner.sh")
    Path("inner.sh").write_text('cat "in/k.txt"')
    here.define(
        f"""
        import subprocess
        from concurrent.futures import ThreadPoolExecutor
        def own(x, rng, given="", paths: list[Path] = (), folder: Path | None = None):
            return float({expression})
        """,
        f"own = {{ use = 'own.py:own'{parameter} }}",
    )
    assert own_error(here.run(replicates=2)) == {4}
    Path("in/k.txt").write_text("2")
    Path("unread.txt").write_text("")
    here.run(replicates=2)
    assert here.computed == 0
    Path("in/k.txt").write_text("3")
    assert own_error(here.run(replicates=3)) == {9}
    assert here.computed == 6 + 4
    assert "Recomputing own: method own changed (" in caplog.text
    Path("in/k.txt").write_text("2")
    assert own_error(here.run(replicates=2)) == {4}
    assert here.computed == 0


def test_a_file_read_once_counts_for_all_that_share_its_cache(project):
    Path("k.txt").write_text("2")
    project.define("""
        import functools
        @functools.cache
        def load(): return float(Path("k.txt").read_text())
        load()
        def first(x, rng): return load()
        def second(x, rng): return -load()
    """)
    project.add('first = "own.py:first"\nsecond = "own.py:second"')
    project.run()
    Path("k.txt").write_text("3")
    assert own_error(project.run(), ["first", "second"]) == {9}
    assert project.computed == 80


@pytest.mark.parametrize(
    "expression", ["len(list(Path('in').glob('*.txt')))", "(len(Path('in/k.txt').read_text()) + 1)"]
)
def test_a_file_that_appears_is_a_change(here, expression):
    Path("in").mkdir()
    here.define(
        f"""
        def own(x, rng):
            try:
                return {expression}
            except FileNotFoundError:
                return 0
        """,
        'own = "own.py:own"',
    )
    assert own_error(here.run()) == {0}
    Path("in/k.txt").write_text("")
    assert own_error(here.run()) == {1}


@posix
def test_what_the_code_writes_is_no_input(here):
    here.define(
        """
        import subprocess, tempfile
        def own(x, rng):
            with open("log.txt", "a") as log, tempfile.TemporaryDirectory() as folder:
                log.write(".")
                np.savetxt(f"{folder}/x.txt", x)
                subprocess.run(f"cp {folder}/x.txt out.txt; echo . >> other.log", shell=True)
            return np.loadtxt("out.txt")[0]
        """,
        'own = "own.py:own"',
    )
    for replicates in 2, 4:
        here.run(replicates=replicates)
        assert here.computed == 12
    assert '"inputs": {}' in mcsim.open_results(here.out).attrs["evidence"]


@posix
def test_a_file_that_a_script_sometimes_writes_does_not_stop_the_run(here):
    Path("notes.txt").write_text("")
    Path("fit.sh").write_text("# See study.toml\n[ $1 = True ] && echo . >> notes.txt")
    code = "def own(x, rng):\n    return os.system(f'sh fit.sh {rng.random() < 0.2}') * 0"
    here.define(code, 'own = "own.py:own"')
    results = here.run()
    assert Path("notes.txt").read_text()
    assert own_error(results) == {0}
    assert "study.toml" not in results.attrs["evidence"]


def test_a_database_that_the_code_writes_does_not_stop_the_run(here):
    here.define(
        """
        import contextlib, sqlite3
        def own(x, rng):
            with contextlib.closing(sqlite3.connect("log.db")) as log:
                log.executescript("CREATE TABLE IF NOT EXISTS t (x); INSERT INTO t VALUES (1);")
            return 1
        """,
        'own = "own.py:own"',
    )
    for replicates in 1, 2:
        assert own_error(here.run(replicates=replicates)) == {1}


def test_inputs_of_the_generator_follow_a_moved_study(here, tmp_path_factory, monkeypatch):
    Path("k.txt").write_text("2")
    here.edit("return scale *", f"return np.loadtxt({HERE} / 'k.txt') *", "own.py")
    before = here.run()
    here.folder = shutil.copytree(here.folder, tmp_path_factory.mktemp("new") / "study")
    monkeypatch.chdir(here.folder)
    here.run()
    assert here.computed == 0
    Path("k.txt").write_text("4")
    assert np.allclose(here.run().error[:, 0], 4 * before.error[:, 0])


def edit_once(path, text):
    def progress(done, total):
        if done and path.read_text() != text:
            path.write_text(text)

    return progress


def test_a_parameters_file_edited_during_a_run_does_not_reach_it(project):
    project.edit('normal"', 'from_file"\ntable = "values.txt"')
    Path("values.txt").write_text("1\n1\n")
    results = project.run(progress=edit_once(Path("values.txt"), "2\n2\n"))
    assert own_error(results, "mean") == {1, 9}


def test_another_file_edited_during_a_run_stops_it_unmixed(here):
    here.define("def own(x, rng):\n    return np.loadtxt('k.txt')", 'own = "own.py:own"')
    Path("k.txt").write_text("2")
    with pytest.raises(RunError, match=r"k\.txt changed during the run"):
        here.run(progress=edit_once(Path("k.txt"), "3"))
    Path("k.txt").write_text("2")
    assert own_error(here.run()) == {4}
    assert here.computed < 120


def test_a_file_that_a_compiled_library_opens_counts_where_it_is_named(here):
    import xarray as xr

    code = "import netCDF4\ndef own(x, rng):\n    with netCDF4.Dataset('k.nc') as file:\n"
    here.define(code + "        return float(file['k'][...])", 'own = "own.py:own"')
    for value in 2, 3:
        xr.Dataset({"k": value}).to_netcdf("k.nc")
        assert own_error(here.run(replicates=1)) == {value**2}


@pytest.mark.parametrize("version", ["", "__version__ = '1.0'\n"])
def test_an_installed_package_counts_by_its_files(here, monkeypatch, version):
    package = Path("site-packages/installed")
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(version + "from . import inner\nf = lambda *_: inner.K")
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    here.add('own = "installed:f"')
    for value in 2, 3:
        (package / "inner.py").write_text(f"K = {value}")
        assert own_error(here.run(replicates=1)) == {value**2}
        del sys.modules["installed"], sys.modules["installed.inner"]


@pytest.mark.parametrize("signature", ["", "'f8()', "])
def test_numbas_own_cache_does_not_outlive_an_edit(here, signature):
    here.edit("import numpy as np\n", "import numba\nk = numba.njit(lambda: 2.0)\n", "helper.py")
    here.edit("np.median(values)", "0", "helper.py")
    here.define(
        f"import numba\nfrom helper import k\n@numba.njit({signature}cache=True)\n"
        "def outer(): return k()\ndef own(x, rng): return outer()",
        'own = "own.py:own"',
    )
    assert own_error(here.run(replicates=1)) == {4}
    here.edit("2.0", "3.0", "helper.py")
    assert own_error(here.run(replicates=1)) == {9}
    for index in Path("__pycache__").glob("*.nbi"):
        index.write_bytes(b"")
    assert own_error(here.run(replicates=2)) == {9}


def test_a_function_compiled_before_an_edit_is_compiled_again(here):
    namespace = {"K": 2.0, "numba": numba}
    exec("k = numba.njit(lambda: K)\ndef own(x, rng): return k()", namespace)
    study = mcsim.Study.load("study.toml").replace(methods={"own": namespace["own"]}, replicates=1)
    assert own_error(mcsim.run(study, jobs=1)) == {4}
    namespace["K"] = 3.0
    assert own_error(mcsim.run(study, jobs=1)) == {9}


def test_recompute_discards_one_method_for_good(here, monkeypatch, command):
    here.define("def own(x, rng, k):\n    return float(os.environ['K'])")
    here.add('own = { use = "own.py:own", vary = { k = [1] } }')
    monkeypatch.setenv("K", "2")
    here.run()
    os.environ["K"] = "3"
    status, _, errors = command("run", "study.toml", "--recompute", "owm")
    assert (status, "no method 'owm'" in errors) == (2, True)
    assert own_error(here.run(recompute="own", replicates=5), "own(k=1)") == {9}
    assert here.computed == 10
    assert own_error(here.run(), "own(k=1)") == {9}
    assert here.computed == 30
    (copy,) = here.out.with_suffix(".earlier").iterdir()
    assert own_error(mcsim.open_results(copy), "own(k=1)") == {4}


def test_an_interrupted_recompute_goes_on(here, monkeypatch):
    def interrupt(done, total):
        if done > 80:
            raise KeyboardInterrupt

    here.define("def own(x, rng):\n    return float(os.environ['K'])", 'own = "own.py:own"')
    monkeypatch.setenv("K", "2")
    here.run()
    os.environ["K"] = "3"
    with pytest.raises(KeyboardInterrupt):
        here.run(recompute=["own"], progress=interrupt)
    assert own_error(here.run()) == {9}
    assert 0 < here.computed < 40


@pytest.mark.parametrize(
    ("expression", "new_file"),
    [
        ("2 + Path('in/k.txt').exists()", "k.txt"),
        ("2 + os.path.isfile('in/k.txt')", "k.txt"),
        ("2 + len(list(Path('in').glob('*.nc')))", "k.nc"),
    ],
)
def test_a_new_file_recomputes_the_method_that_looked_for_it(here, expression, new_file):
    Path("in").mkdir()
    here.define(f"def own(x, rng): return {expression}", "own = 'own.py:own'")
    assert own_error(here.run(replicates=2)) == {4}
    Path("in", new_file).touch()
    assert own_error(here.run(replicates=2)) == {9}
    assert here.computed == 4


def test_a_module_that_is_loaded_by_its_path_counts(here):
    Path("in").mkdir()
    code = """
        from importlib import util
        def own(x, rng):
            spec = util.spec_from_file_location("k", "in/k.py")
            spec.loader.exec_module(module := util.module_from_spec(spec))
            return module.k
        """
    here.define(code, "own = 'own.py:own'")
    for k in 2, 10:
        Path("in/k.py").write_text(f"k = {k}")
        assert own_error(here.run(replicates=2)) == {k**2}


@pytest.mark.parametrize(
    ("opening", "reading"),
    [
        ("open('k.txt')", "HELD.seek(0) + float(HELD.read())"),
        ("sqlite3.connect('k.db')", "HELD.execute('PRAGMA user_version').fetchone()[0]"),
    ],
)
def test_a_file_that_is_held_open_from_the_import_on_counts(here, opening, reading):
    # Left to the garbage collector, an open file would raise a warning in some later test.
    code = f"""
        import atexit, sqlite3
        HELD = {opening}
        atexit.register(HELD.close)
        def own(x, rng): return {reading}
    """
    here.define(code, "own = 'own.py:own'")
    for k in 2, 3:
        Path("k.txt").write_text(str(k))
        with closing(sqlite3.connect("k.db")) as database:
            database.execute(f"PRAGMA user_version = {k}")
        assert own_error(here.run(replicates=2)) == {k**2}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_file_that_is_loaded_once_counts_though_a_trial_loaded_it(project, jobs):
    """The first sample is drawn before any work, for the method's own check."""
    loaded = {}

    def generator(rng):
        loaded["k"] = loaded.get("k") or float(Path("k.txt").read_text())
        return loaded["k"] + rng.random()

    method = checked_by(lambda sample: None)(lambda sample, rng: sample // 1)
    study = mcsim.Study(
        seed=1,
        replicates=2,
        data={"generator": generator},
        methods={"own": method},
        metrics={"error": lambda sample, estimate: estimate},
    )
    for k in 2, 3:
        loaded.clear()  # as in a new session
        Path("k.txt").write_text(str(k))
        assert own_error(mcsim.run(study, out="a.nc", jobs=jobs)) == {k}


def test_a_file_loaded_at_import_must_not_change_before_a_worker_loads_it(project):
    Path("k.txt").write_text("2")
    project.define("K = np.loadtxt('k.txt')\ndef own(x, rng): return K", "own = 'own.py:own'")
    with pytest.raises(RunError, match=r"k\.txt changed during the run"):
        project.run(replicates=2, progress=lambda *_: Path("k.txt").write_text("30"))
    Path("k.txt").write_text("2")
    assert own_error(project.run(replicates=2)) == {4}
