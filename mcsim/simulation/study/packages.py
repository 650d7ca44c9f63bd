"""What stands for an installed package in a fingerprint."""

import sys
from itertools import islice
from pathlib import Path

from mcsim.simulation.study.inputs import file_digest

# A package of more modules than this is a released library, whose version can be trusted.
_LIBRARY_MODULES = 200


def package_digests(name: str) -> list[str]:
    """The version of the top-level package `name` and, unless that is enough, its content."""
    # An upgrade of Python or NumPy is reported but, as for the built-ins, recomputes nothing.
    if name in sys.stdlib_module_names or name == "numpy":
        return []
    package = sys.modules.get(name)
    version = str(getattr(package, "__version__", ""))
    # Compiled files differ between the platforms of colleagues who have the same version.
    found = (
        file
        for folder in getattr(package, "__path__", ())
        for file in Path(folder).rglob("*.py" if version else "*")
        if "__pycache__" not in file.parts and file.is_file()
    )
    files = sorted(islice(found, _LIBRARY_MODULES + 1 if version else None))
    if version and len(files) > _LIBRARY_MODULES:
        return [version]
    module = Path(getattr(package, "__file__", None) or "")
    return [version, *map(file_digest, files or filter(Path.is_file, [module]))]
