"""Monte Carlo studies of statistical methods, with robust regression and robust PLS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcsim.contracts import Estimates as Estimates
    from mcsim.contracts import Fit as Fit
    from mcsim.contracts import Sample as Sample
    from mcsim.contracts import metric as metric
    from mcsim.errors import DataWarning as DataWarning
    from mcsim.errors import InputError as InputError
    from mcsim.fitting.report.figures import plot_fit as plot_fit
    from mcsim.simulation.analysis.contrasts import compare as compare
    from mcsim.simulation.analysis.performance import performance as performance
    from mcsim.simulation.analysis.request import crossing as crossing
    from mcsim.simulation.analysis.request import worst_case as worst_case
    from mcsim.simulation.analysis.summary import summarize as summarize
    from mcsim.simulation.engine.merge import merge as merge
    from mcsim.simulation.engine.replay import replay as replay
    from mcsim.simulation.engine.runner import run as run
    from mcsim.simulation.report.page import write_report as write_report
    from mcsim.simulation.report.plots import plot as plot
    from mcsim.simulation.report.tables import table as table
    from mcsim.simulation.results.files import open_results as open_results
    from mcsim.simulation.results.frames import from_frame as from_frame
    from mcsim.simulation.study.schema import Study as Study

__version__ = "0.2.0"

# Names load on first use, so that a command or worker imports only the libraries it needs.
_HOMES = {
    "DataWarning": "mcsim.errors",
    "Estimates": "mcsim.contracts",
    "Fit": "mcsim.contracts",
    "InputError": "mcsim.errors",
    "Sample": "mcsim.contracts",
    "Study": "mcsim.simulation.study.schema",
    "compare": "mcsim.simulation.analysis.contrasts",
    "crossing": "mcsim.simulation.analysis.request",
    "from_frame": "mcsim.simulation.results.frames",
    "merge": "mcsim.simulation.engine.merge",
    "metric": "mcsim.contracts",
    "open_results": "mcsim.simulation.results.files",
    "performance": "mcsim.simulation.analysis.performance",
    "plot": "mcsim.simulation.report.plots",
    "plot_fit": "mcsim.fitting.report.figures",
    "replay": "mcsim.simulation.engine.replay",
    "run": "mcsim.simulation.engine.runner",
    "summarize": "mcsim.simulation.analysis.summary",
    "table": "mcsim.simulation.report.tables",
    "worst_case": "mcsim.simulation.analysis.request",
    "write_report": "mcsim.simulation.report.page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcsim' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
