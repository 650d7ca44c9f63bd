"""Keep the files that parameters name as they were when the run began."""

import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from mcsim.simulation.engine.inputs.file_state import Stamp, stamp


class HeldFiles:
    """`places` has each file's own path while it has its content here, and else that of a copy."""

    def __init__(self, contents: dict[Path, bytes], cleanup: ExitStack) -> None:
        self.places = {path: path for path in contents}
        self._contents, self._cleanup = contents, cleanup
        self._stamps: dict[Path, Stamp] = {}
        for path, content in contents.items():
            with suppress(OSError):
                found = stamp(path)
                if path.read_bytes() == content:
                    self._stamps[path] = found
            if path not in self._stamps:
                self._use_copy(path)

    def replace_changed(self) -> bool:
        """Turn to copies of the files that have changed, and say whether there were any."""
        changed = [path for path, before in self._stamps.items() if stamp(path) != before]
        for path in changed:
            del self._stamps[path]
            self._use_copy(path)
        return bool(changed)

    def _use_copy(self, path: Path) -> None:
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mcsim-"))
        self.places[path] = Path(folder, path.name)
        self.places[path].write_bytes(self._contents[path])
