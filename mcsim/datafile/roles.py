"""What each chosen column turns out to be: numbers, a category, or only the rows' names."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.datafile.categories import TRUTH, as_category, is_text, quantity_in, spelled_alike
from mcsim.datafile.numbers import UNSAVED_FORMULA, Numbers, check_numbers
from mcsim.datafile.options import Options
from mcsim.datafile.table import Table
from mcsim.errors import InputError

# With fewer rows, a real predictor may well be the numbers 1 to n in some order.
_SHORTEST_COUNTER = 8
_FEWEST_SAMPLES = 5
# A capital starts a word, as in SampleID.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_NUMBERING_WORDS = {
    *("id", "index", "idx", "no", "nr", "num", "number", "unnamed"),
    *("row", "rownames", "obs", "observation", "case", "record", "sample", "subject"),
}


def without_names(
    table: Table, xs: list[int], numbers: Numbers, rows: Flags, label: int | None, notes: list[str]
) -> tuple[list[int], Numbers, int | None]:
    """The predictors and their numbers without those that name the rows, and the label."""
    values, naming, spell = numbers.values[rows], [], table.options.spell
    if label is None and xs[0] == 0 and len(xs) > 1 and np.isinf(values[:, 0]).any():
        cells = table.cells[0].tolist()
        codes, levels = as_category(cells, numbers.values[:, 0], rows)
        # Repeated scans of a sample share its reference value.
        samples = len(np.unique(np.column_stack([codes[rows], values[:, len(xs) :]]), axis=0))
        scans = samples == len(levels) >= _FEWEST_SAMPLES
        if (scans or 2 * len(levels) > len(values)) and (
            is_text(cells, numbers.values[:, 0], rows) and not quantity_in(levels)
        ):
            naming, label = [0], 0
            notes.append(f"took {table.names[0]!r} for the rows' labels, as {spell('label')} would")
    if len(values) >= _SHORTEST_COUNTER:
        X, places = values[:, : len(xs)], np.array(table.rows)[rows]
        is_whole = (np.isfinite(X) & (np.round(X) == X)).all(axis=0)
        for j in np.flatnonzero(is_whole).tolist():
            name = table.names[xs[j]]
            if (how := _counting(name, X[:, j], places)) and len(naming) + 1 < len(xs):
                naming.append(j)
                notes.append(
                    f"{name!r} {how}, so it was left out. If it is a predictor, name it in "
                    f"{spell('predictors')}"
                )
    if naming:
        numbers = numbers._replace(values=np.delete(numbers.values, naming, axis=1))
    return [column for j, column in enumerate(xs) if j not in naming], numbers, label


def counters(names: Sequence[str], X: Floats, rows: Integers, options: Options) -> list[str]:
    """A warning for each of these predictors that rises with the numbers of the `rows`."""
    if X.shape[1] == 1 or len(X) < _FEWEST_SAMPLES:
        return []
    return [
        f"{names[j]!r} counts the rows, and was used as a predictor. If it only names them, use "
        f"{options.spell('label')} or {options.spell('exclude')}"
        for j in np.flatnonzero((np.diff(rows) == np.diff(X, axis=0).T).all(axis=1)).tolist()
    ]


def _counting(name: str, values: Floats, places: Integers) -> str | None:
    """How a column of whole numbers only counts the rows at these `places`, if it does.

    One that counts them in order may well be a time or a dose, so only its name can tell.
    """
    steps = np.diff(values)
    if (abs(steps) == 1).all() or (steps == np.diff(places)).all():
        words = [word.casefold() for word in _WORD.findall(name)]
        is_numbering = words[-1:] == ["id"] or _NUMBERING_WORDS.issuperset(words)
        return "only counts the rows" if is_numbering and np.ptp(values) >= len(steps) else None
    return "counts the rows in another order" if (np.diff(np.sort(values)) == 1).all() else None


def code_categories(
    table: Table,
    xs: list[int],
    ys: list[int],
    numbers: Numbers,
    rows: Flags,
    forced: Collection[int],
    infer: bool,
    notes: list[str],
) -> tuple[dict[str, tuple[str, ...]], dict[str, str]]:
    """Put the categories' codes into `numbers`, and refuse any other text.

    Returns, by name, the categories' levels and the % or $ of the columns that have one.
    """
    levels, symbols = {}, {}
    has_text = np.isinf(numbers.values[rows]).sum(axis=0) > 0
    for position, column in enumerate([*xs, *ys]):
        name, values = table.names[column], numbers.values[:, position]
        cells = table.cells[column].tolist() if has_text[position] or column in forced else []
        asked = column in forced and UNSAVED_FORMULA not in cells
        if asked or (cells and is_text(cells, values, rows)):
            category = as_category(cells, values, rows)
            wanted = asked or (infer and column not in ys)
            if wanted and not asked and (quantity := quantity_in(category.levels)):
                raise InputError(
                    f"the column {name!r} holds {quantity}, such as {category.levels[0]!r:.60}. "
                    f"Write plain numbers, or {_set_aside(table.options)}"
                    + _as_category(table.options, ". To take it as a category, write", name)
                )
            if wanted or category.levels == TRUTH:
                values[:] = category.codes
                if wanted:
                    levels[name] = category.levels
                continue
        if symbol := check_numbers(table, column, numbers, position, rows):
            symbols[name] = symbol
    for symbol in dict.fromkeys(symbols.values()):
        marked = [repr(name) for name in symbols if symbols[name] == symbol]
        notes.append(
            f"read the numbers of {', '.join(marked):.200} as they stand, without {symbol}"
        )
    return levels, symbols


def check_levels(
    name: str, levels: Sequence[str], codes: Floats, rows: Integers, asked: bool, options: Options
) -> list[str]:
    """Refuse text that only looks like a category, unless it was `asked` to be one.

    Returns a warning if some levels have just one of the `rows`.
    """
    used, first, counts = np.unique(codes.astype(int), return_index=True, return_counts=True)
    row_of = {levels[code]: row for code, row in zip(used, rows[first], strict=True)}
    if not asked and len(used) > max(len(rows) / 2, 2):
        raise InputError(
            f"the column {name!r} holds text, with {len(used):,} different values in "
            f"{len(rows):,} rows, such as {levels[used[0]]!r:.60}: too many for a category. "
            + _set_aside(options).capitalize()
        )
    if not asked and (alike := spelled_alike(tuple(row_of))):
        one, other = (f"{each!r:.40} in row {row_of[each]}" for each in alike)
        raise InputError(
            f"{name!r} has {one}, but {other}. Spell them alike"
            + _as_category(options, " or, if they are different levels, write", name)
        )
    alone = [f"{levels[code]!r:.40} (row {row_of[levels[code]]})" for code in used[counts == 1]]
    if not alone:
        return []
    return [
        f"a level with one row cannot be checked, and may be mistyped: in {name!r}, "
        f"{', '.join(alone[:5])}{', ...' * (len(alone) > 5)}"
    ]


def _set_aside(options: Options) -> str:
    label, exclude = options.spell("label"), options.spell("exclude")
    return f"make it the row labels ({label}) or leave it out ({exclude})"


def _as_category(options: Options, lead: str, name: str) -> str:
    # The name is the user's text, so stays out of the clause that `offer` formats.
    where = options.offer(" in {}", "formula")
    return where and f"{lead} C({name}){where}"
