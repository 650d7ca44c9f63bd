"""What a method can do, declared beside it, so that nothing has to guess."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

# "leverage" is outlying responses in rows whose predictors are outlying too.
Resistance: TypeAlias = Literal["nothing", "responses", "leverage"]


@dataclass(frozen=True, kw_only=True)
class Traits:
    """As a decorator, these are attached to a method.

    Attributes
    ----------
    resists : the worst kind of outlier that leaves the fit unharmed
    components : whether it takes `n_components` and `scale`, and returns a `PLSFit`
    several_responses : whether one call fits them all
    wide_data : whether it allows more predictors than rows
    standard_errors : whether its fits have them
    prior_weights : whether it honours `Sample.weights`
    needs_truth : whether it reads what only a simulated sample knows
    resists_with : for a method whose resistance depends on its parameters, from those
    """

    resists: Resistance
    components: bool = False
    several_responses: bool = False
    wide_data: bool = False
    standard_errors: bool = False
    prior_weights: bool = False
    needs_truth: bool = False
    resists_with: Callable[[Mapping[str, Any]], Resistance] | None = None

    @property
    def robust(self) -> bool:
        """Whether the method resists any outliers, and so flags them."""
        return self.resists != "nothing"

    def __call__(self, method: _Function) -> _Function:
        method.traits = self  # type: ignore[attr-defined]
        return method


def traits_of(method: Callable[..., Any], parameters: Mapping[str, Any] | None = None) -> Traits:
    """The traits of a built-in method, with all of its `parameters` or else with its defaults."""
    traits: Traits = method.traits  # type: ignore[attr-defined]
    if parameters is None or traits.resists_with is None:
        return traits
    return replace(traits, resists=traits.resists_with(parameters), resists_with=None)
