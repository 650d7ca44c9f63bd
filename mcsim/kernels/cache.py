"""Machine code kept on disk between processes. A fault of the cache costs only a compilation.

numba's own cache notices edits only to a function's own file, raises whatever goes wrong with
its files, and numbers them through an index that two processes can write at once. Here each file
is named by all that decides its content, and is checked when it is read.
"""

import hashlib
import os
import pickle
import sys
import tempfile
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from mcsim.code_digest import source_digest
from mcsim.kernels.linking import callees_of

_CHECKSUM_BYTES = 4


class KernelCache(NullCache):
    """The machine code of one function at the top level of one of mcsim's modules."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__qualname__
        self._source = source_digest(function.__module__)  # covers the module's name and imports

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Machine code needs only numba's runtime. `context.refresh` would load the whole compiler.
        rtsys.initialize(context)
        # Rebuilding unpickles and links, and whatever it raises, compiling is the remedy.
        with suppress(Exception):
            content = self._file(signature, context.codegen()).read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == _checksum(payload):
                callees, code = pickle.loads(payload)
                if all(callee.load() for callee in callees):
                    return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses, which hold in this process alone
            return
        payload = serialize.dumps((callees_of(compiled), compiled._reduce()))
        with suppress(OSError):
            file = self._file(signature, compiled.codegen)
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_name(uuid.uuid4().hex)
            try:
                partial.write_bytes(_checksum(payload) + payload)
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)

    def holds(self, signature: Any, context: Any) -> bool:
        """Whether there is a file for this signature, sound or not."""
        return self._file(signature, context.codegen()).exists()

    def _file(self, signature: Any, codegen: Any) -> Path:
        software = sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__
        processor = codegen.magic_tuple()
        key = repr((signature, software, processor, numba.config.BOUNDSCHECK))
        digest = hashlib.sha256(key.encode()).hexdigest()[:24]
        return _folder() / self._source / f"{self._name}-{digest}.nbc"


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


@cache
def _folder() -> Path:
    """The first writable place for machine code. With none, every process compiles afresh."""
    parents = os.environ.get("NUMBA_CACHE_DIR"), user_cache_path(), Path(__file__).parents[1]
    folders = [Path(parent, "mcsim-kernels") for parent in parents if parent]
    return next(filter(_can_write, folders), folders[0])


def is_writable() -> bool:
    """Whether what one process compiles can reach another."""
    return _can_write(_folder())


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
