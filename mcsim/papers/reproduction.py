"""What reproducing a paper yields."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from mcsim.render import escape, files, style
from mcsim.render.formats import render
from mcsim.render.grid import Grid

# Called with the number of fits done and the number wanted.
Progress: TypeAlias = Callable[[int, int], object]


@dataclass(frozen=True)
class Reproduction:
    """A paper's tables beside ours.

    Attributes
    ----------
    title : which paper
    parts : paragraphs and tables, in reading order
    disagreements : one line for each figure that should agree and does not
    attachments : figures and texts to save, by the end of their file's name, such as "angle.png"
    """

    title: str
    parts: Sequence[Grid | str]
    disagreements: Sequence[str]
    attachments: Mapping[str, style.Figure | str] = field(default_factory=dict)

    def text(self) -> str:
        """The tables and paragraphs, for a terminal."""
        return render([self.title, *self.parts])

    def save(self, folder: Path, stem: str) -> list[Path]:
        """Write `stem`.md and the attachments to a folder, and return their paths."""
        page = f"# {escape.markdown(self.title)}\n\n{render(self.parts, 'markdown')}"
        contents = {folder / f"{stem}.md": page} | {
            folder / f"{stem}-{name}": content for name, content in self.attachments.items()
        }
        for path, content in contents.items():
            if isinstance(content, str):
                files.write(path, content + "\n")
            else:
                style.save(content, path)
        return list(contents)
