"""The manual's examples run, its links lead somewhere, and it names all that is built in.

Each page runs in an empty folder. A block with `title="name"` is saved under that name, `python`
blocks share one namespace, and the `$ mcsim` lines of `console` blocks must exit with status 0.
"""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mcsim
import mcsim.estimators
from mcsim.cli.listing import list_built_ins

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def steps(page):
    """The page's examples, as statements of one Python program."""
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            yield f"_save({title!r}, {text!r})"
        elif language == "python":
            yield text
        elif language == "console":
            for line in re.findall(r"^\$ mcsim (.*)", text.replace("\\\n", ""), re.MULTILINE):
                yield f"_mcsim({shlex.split(line.partition(' > ')[0], comments=True)!r})"


PRELUDE = """
import pathlib as _pathlib, sys as _sys
def _save(name, text):
    _pathlib.Path(name).write_text(text, encoding="utf-8")
def _mcsim(arguments):
    from mcsim.cli import main
    _sys.argv = ["mcsim", *arguments]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, arguments
"""


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "scenarios", tmp_path / "scenarios")
    done = subprocess.run(
        [sys.executable, "-c", "\n".join([PRELUDE, *steps(page)])],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_built_in_parameter_and_choice_is_in_the_manual(capsys):
    list_built_ins()
    listing = capsys.readouterr().out.partition("Studies, for")[0]
    found = re.findall(r'^  (\w+):|^ {6}(\w+) [=(]|"(\w+)"', listing, re.MULTILINE)
    names = {"".join(groups) for groups in found}
    manual = "".join(BLOCK.sub("", page.read_text(encoding="utf-8")) for page in PAGES)
    quoted = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", manual))))
    assert {"bilinear", "x_noise_ratio", "point_mass"} <= names
    assert names - quoted == set()


def plain_signature(item):
    """As the API page writes it: without annotations, and not at all for an exception."""
    if isinstance(item, type) and issubclass(item, Exception):
        return ""
    parameters = inspect.signature(item).parameters.values()
    plain = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return str(plain).replace("'", '"')


def test_the_api_page_has_every_public_name_with_its_signature():
    public = {name: getattr(mcsim, name) for name in mcsim.__all__}
    public |= dict(inspect.getmembers(mcsim.estimators, inspect.isclass))
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| \[`(\w+)`\]\([^)]+\)(?:`([^`]+)`)?", page, re.MULTILINE)
    assert dict(listed) == {name: plain_signature(item) for name, item in public.items()}
