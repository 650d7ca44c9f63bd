"""Monte Carlo studies of statistical methods, with robust regression and robust PLS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcsim.analysis.contrasts import compare as compare
    from mcsim.analysis.summary import summarize as summarize
    from mcsim.contracts import Fit as Fit
    from mcsim.contracts import Sample as Sample
    from mcsim.contracts import metric as metric
    from mcsim.engine.replay import replay as replay
    from mcsim.engine.runner import run as run
    from mcsim.errors import DataWarning as DataWarning
    from mcsim.errors import InputError as InputError
    from mcsim.report.fit_figures import plot_fit as plot_fit
    from mcsim.report.plots import plot as plot
    from mcsim.report.study_page import write_report as write_report
    from mcsim.report.tables import table as table
    from mcsim.results import open_results as open_results
    from mcsim.study.schema import Study as Study

__version__ = "0.1.0"

# Names load on first use, so that a command or worker imports only the libraries it needs.
_HOMES = {
    "DataWarning": "mcsim.errors",
    "Fit": "mcsim.contracts",
    "InputError": "mcsim.errors",
    "Sample": "mcsim.contracts",
    "Study": "mcsim.study.schema",
    "compare": "mcsim.analysis.contrasts",
    "metric": "mcsim.contracts",
    "open_results": "mcsim.results",
    "plot": "mcsim.report.plots",
    "plot_fit": "mcsim.report.fit_figures",
    "replay": "mcsim.engine.replay",
    "run": "mcsim.engine.runner",
    "summarize": "mcsim.analysis.summary",
    "table": "mcsim.report.tables",
    "write_report": "mcsim.report.study_page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcsim' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
