"""The names and digests under which a study's input files are recorded.

A path or name that ends in a separator stands for the listing of that folder.
"""

import os
import stat
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import mcsim
from mcsim.simulation.study.fingerprint import digest_of
from mcsim.simulation.study.inputs import file_digest
from mcsim.simulation.study.usercode import is_users_file

ABSENT = "absent"
# In place of the digest of a file that did not stay the same. It matches none.
CHANGED = "changed"
_IN_STUDY = "<study>/"
_IN_PYTHON = "bin", "Scripts", "lib", "share", "pyvenv.cfg", "python.exe"
_SOFTWARE: tuple[str | Path, ...] = (
    *("/proc", "/sys", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/System", "/Library"),
    *("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/share"),
    *(Path(root, part) for root in (sys.prefix, sys.base_prefix) for part in _IN_PYTHON),
    os.environ.get("SYSTEMROOT", "/proc"),
    Path(mcsim.__file__).parent,
)
_CACHES = {"__pycache__", "mcsim-kernels", "matplotlib"}
_NOT_LISTED = ".checkpoint", ".checkpoint-journal", ".partial", ".earlier", "~"

# Changes whenever the content may have: it begins with the time of the last change. None if absent.
Stamp: TypeAlias = tuple | None


def absolute(path: str) -> str:
    return os.path.abspath(path) + os.sep * path.endswith(os.sep)  # noqa: PTH100 (no links followed)


def is_file(path: Path) -> bool:
    """As `Path.is_file`, for any text at all."""
    with suppress(OSError, ValueError):
        return path.is_file()
    return False


@lru_cache(maxsize=4096)
def may_be_input(path: str) -> bool:
    """Whether the file is the user's, and no part of the system, a library or their caches."""
    place = Path(path)
    if _CACHES.intersection(place.parts) or place.suffix in (".nbi", ".nbc", ".pyc"):
        return False
    return not any(map(place.is_relative_to, _SOFTWARE)) and is_users_file.__wrapped__(path)


def stamp(path: str | Path) -> Stamp:
    try:
        if str(path).endswith(os.sep):
            return 0, _listing(path)
        found = Path(path).stat()
    except OSError:
        return None
    if not stat.S_ISREG(found.st_mode):  # reading a pipe for its digest would empty it
        return None
    changed = max(found.st_mtime_ns, found.st_ctime_ns)
    return changed, found.st_mtime_ns, found.st_size, found.st_ino


def digest(path: str) -> str:
    with suppress(OSError):
        if path.endswith(os.sep):
            return _listing(path)
        if Path(path).is_file():
            return file_digest(path)
    return ABSENT


def digests(names: set[str], study_folder: Path) -> dict[str, str]:
    """The digest of what each name means now, on this machine."""
    return {name: digest(path_of(name, study_folder)) for name in names}


def _listing(folder: str | Path) -> str:
    """A digest of the names in a folder, less those that running or editing a study leaves."""
    names = [entry.name for entry in Path(folder).iterdir() if not entry.name.startswith(".")]
    names = [name for name in names if name not in ("results", *_CACHES)]
    # In the working folder a netCDF file is likely a result, and in any other, data.
    ignored = (*_NOT_LISTED, ".nc") if Path.cwd().samefile(folder) else _NOT_LISTED
    return digest_of(sorted(name for name in names if not name.endswith(ignored)))


def name_of(path: str, working_folder: Path | None, study_folder: Path) -> str:
    """A name that follows the study when it moves; `working_folder` if the code gave it so."""
    place = Path(path)
    if working_folder and place.drive == working_folder.drive:
        name = Path(os.path.relpath(place, working_folder)).as_posix()
    elif place.is_relative_to(study_folder):
        name = _IN_STUDY + place.relative_to(study_folder).as_posix()
    else:
        name = place.as_posix()
    return name + "/" * path.endswith(os.sep)


def path_of(name: str, study_folder: Path) -> str:
    """What a name means now."""
    place = (
        study_folder / name.removeprefix(_IN_STUDY) if name.startswith(_IN_STUDY) else Path(name)
    )
    return str(place) + os.sep * name.endswith("/")


def shown(name: str) -> str:
    return name.removeprefix(_IN_STUDY)
