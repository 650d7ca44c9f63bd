"""The PublicSchools data, and the paper's Figure 1."""

import csv
from collections.abc import Mapping
from importlib.resources import files

import numpy as np

from mcsim.contracts import Fit, Sample
from mcsim.render import style

CREDIT = (
    "Data: PublicSchools (Greene, 1993), from the R package sandwich of Zeileis and Lumley. "
    "Wisconsin, whose spending is missing, is left out."
)


def records(name: str) -> list[dict[str, str]]:
    """The rows of a CSV file in this package."""
    text = files("mcsim.papers.krr").joinpath(name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def public_schools(*, alaska: bool = True) -> Sample:
    """Spending against income per head in 1979; `outliers` marks Alaska."""
    rows = [
        row
        for row in records("public_schools.csv")
        if row["Expenditure"] and (alaska or row["State"] != "Alaska")
    ]
    return Sample(
        np.array([[float(row["Income"])] for row in rows]),
        np.array([float(row["Expenditure"]) for row in rows]),
        outliers=np.array([row["State"] == "Alaska" for row in rows]),
        names=("Income",),
    )


@style.styled()
def scatter_with_lines(sample: Sample, fits: Mapping[str, Fit]) -> style.Figure:
    """The data with each method's line, and Alaska marked."""
    figure = style.Figure((6.0, 4.0))
    axes = figure.subplots()
    income, spending = sample.X[:, 0], sample.y
    axes.scatter(income, spending, s=14, facecolor="none", edgecolor=style.INK, linewidth=0.6)
    alaska = income[sample.outliers].item(), spending[sample.outliers].item()
    axes.scatter(*alaska, s=24, color=style.ALERT, zorder=3)
    axes.annotate(
        "Alaska", alaska, (-6, 0), textcoords="offset points", ha="right", va="center",
        color=style.ALERT,
    )  # fmt: skip
    ends = np.array([[income.min()], [income.max()]])
    for index, (label, fit) in enumerate(fits.items()):
        line = style.line_style(index, marker="")
        # MM and KRR nearly coincide, so broken lines go on top of solid ones.
        axes.plot(
            ends, fit.predict(ends), label=label, zorder=1 + (line["linestyle"] != "-"), **line
        )
    axes.set(
        xlabel="Income per head ($)",
        ylabel="Spending on public schools per head ($)",
        title="Six fits to the US states, 1979",
    )
    axes.legend(loc="upper left", handlelength=3)
    return figure
