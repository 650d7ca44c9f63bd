"""Numbers as text, with no more digits than their Monte Carlo error supports."""

import math

# Significant digits of a value whose error is unknown, of a constant, and the most of any value.
DEFAULT_DIGITS = 4
CONSTANT_DIGITS = 6
MOST_DIGITS = 12


def is_constant(value: float, error: float) -> bool:
    """Whether `error` is no more than the rounding of `value` itself."""
    return error <= 1e-14 * abs(value)


def to_error(value: float, error: float) -> str:
    """`value` rounded at the first significant digit of its standard `error`."""
    if not math.isfinite(value):
        return _not_finite(value)
    if is_constant(value, error):
        return f"{value + 0.0:.{MOST_DIGITS if value % 1 == 0 else CONSTANT_DIGITS}g}"
    if not error < math.inf:
        return f"{value + 0.0:.{DEFAULT_DIGITS}g}"
    return _rounded(value, max(_exponent(error, 1), _exponent(value or error, 1) - MOST_DIGITS))


def significant(value: float, digits: int = 2) -> str:
    """`value` to a number of significant digits, with its trailing zeros."""
    if not math.isfinite(value):
        return _not_finite(value)
    return _rounded(value, _exponent(value, digits) - digits + 1) if value else "0"


def fixed(value: float, decimals: int) -> str:
    """`value` to a number of decimals; a diverged one gets an exponent."""
    if not math.isfinite(value):
        return _not_finite(value)
    return f"{value:z.{decimals}f}" if abs(value) < 1e7 else f"{value:.1e}"


def p_value(value: float) -> str:
    """A p-value to three decimals."""
    if math.isnan(value):
        return _not_finite(value)
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _not_finite(value: float) -> str:
    return "n/a" if math.isnan(value) else str(value)


def _exponent(value: float, digits: int) -> int:
    """The power of ten of the first digit, once `value` is rounded to `digits` digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


def _rounded(value: float, place: int) -> str:
    """`value` rounded to a multiple of 10**place; very large and small ones get an exponent."""
    value = round(value, -place) + 0.0
    first = _exponent(value, MOST_DIGITS + 1) if value else place
    if -6 < first < 7:
        return f"{value:.{max(-place, 0)}f}"
    return f"{value:.{first - place}e}" if value else "0"
