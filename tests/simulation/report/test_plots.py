import html
import io
import re

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import stats

import mcsim
from mcsim.render import style
from mcsim.simulation.report.plots import DISTRIBUTIONS, SERIES
from mcsim.simulation.results.layout import Status
from tests.handmade import AWKWARD, awkward, estimated, handmade, listed

pytestmark = pytest.mark.filterwarnings("error")
KINDS = (*DISTRIBUTIONS, *SERIES)


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize("kind", KINDS)
def test_labels_stay_text_and_failures_show(kind):
    figure = mcsim.plot(awkward(), kind=kind)
    assert isinstance(figure, Figure)
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    for words in (AWKWARD, "=1+1", "_*{^~#", "m$x$_<b>", "n$x$", "7 failed"):
        assert html.escape(words) in svg.getvalue()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("value", [np.nan, 0.0, 2.5])
def test_one_replicate_of_one_method_is_enough(kind, value):
    figure = mcsim.plot(handmade([[[value]]], factors={"n": [5]}), kind=kind, scale="log")
    assert style.encoded(figure, "png", dpi=50).startswith(b"\x89PNG")
    assert any("1 failed" in text for text in texts(figure)) == np.isnan(value)


@pytest.mark.parametrize("kind", KINDS)
def test_replicates_that_were_not_run_show(kind):
    results = handmade([[[1, 2, 3]]], factors={"n": [5]}, status=[[[0, 0, Status.NOT_RUN]]])
    assert any("1 not run" in text for text in texts(mcsim.plot(results, kind=kind)))


@pytest.mark.parametrize("kind", ["box", "violin"])
def test_a_breakdown_in_two_percent_of_replicates_can_be_seen(kind):
    values = np.random.default_rng(1).lognormal(0, 0.3, (1, 1000))
    values[0, :20] *= 1000
    (axes,) = mcsim.plot(handmade(values), kind=kind).axes
    assert axes.get_xscale() == "log"
    assert set(values[0, :20]) <= set(axes.lines[0].get_xdata())
    assert axes.get_xlim()[0] < values.min() < values.max() < axes.get_xlim()[1]


def test_the_axis_is_logarithmic_only_where_needed_and_drops_nothing():
    values = np.random.default_rng(2).normal(size=(1, 500))
    assert mcsim.plot(handmade(values)).axes[0].get_xscale() == "linear"
    values[0, 0] = -1e6
    axes = mcsim.plot(handmade(values)).axes[0]
    assert axes.get_xscale() == "asinh"
    assert axes.get_xlim()[0] < -1e6


def test_the_ecdf_stops_short_by_the_failed_share():
    (line,) = mcsim.plot(handmade([[3, 1, np.nan, 2]]), kind="ecdf").axes[0].lines
    assert line.get_xydata().tolist() == [[1, 0], [1, 0.25], [2, 0.5], [3, 0.75]]


def test_lines_are_means_in_their_panels_against_sorted_levels():
    values = np.random.default_rng(3).normal(5, 1, (3, 2, 2, 50))
    results = handmade(values, factors={"shift": [10, 1, 3], "scheme": ["u", "v"]})
    axes = mcsim.plot(results, kind="line").axes[1]
    assert axes.get_title() == "v"
    assert axes.lines[0].get_xdata().tolist() == [1, 3, 10]
    assert axes.lines[0].get_ydata() == pytest.approx(values[[1, 2, 0], 1, 0].mean(axis=-1))
    band = axes.collections[0].get_paths()[0].vertices
    cell = mcsim.summarize(results).sel({"shift": 3, "scheme": "v", "estimator": "A"})
    assert set(band[band[:, 0] == 3, 1]) == {cell["low"].item(), cell["high"].item()}


@pytest.mark.parametrize(("kind", "stride"), [("line", 1), ("nested", 2)])
def test_a_baseline_gives_ratios_on_a_log_axis(kind, stride):
    values = np.random.default_rng(4).lognormal(size=(3, 2, 50))
    axes = mcsim.plot(handmade(values, factors={"n": [1, 2, 3]}), kind=kind, baseline="A").axes[0]
    means = values.mean(axis=-1)
    assert axes.get_yscale() == "log"
    assert axes.lines[0].get_ydata()[::stride] == pytest.approx(means[:, 1] / means[:, 0])


@pytest.mark.parametrize("kind", ["box", "ecdf", "line", "nested"])
def test_a_method_keeps_its_colour_when_others_are_left_out(kind):
    results = handmade(np.random.default_rng(5).random((2, 3, 50)), factors={"n": [1, 2]})
    first = mcsim.plot(results, kind=kind, methods=["C"]).axes[0].lines[0]
    assert first.get_color() == style.colour(2)


def test_a_large_grid_gets_a_nested_loop_plot_and_refuses_a_panel_each():
    results = handmade(np.ones((10, 10, 1, 2)), factors={"a": range(10), "b": range(10)})
    assert len(mcsim.plot(results).axes) == 2
    with pytest.raises(mcsim.InputError, match="100 panels"):
        mcsim.plot(results, kind="box")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "violon"}, "'violin'"),
        ({"kind": "line"}, "levels are numbers"),
        ({"kind": "box", "baseline": "A"}, "baseline needs"),
        ({"kind": "box", "x": "a"}, "x needs"),
        ({"methods": ["Z"]}, "unknown method"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.plot(handmade(np.ones((1, 2, 3)), factors={"a": ["x"]}), **options)


def test_the_callers_settings_are_left_alone():
    with matplotlib.rc_context({"font.size": 31}):
        style.encoded(mcsim.plot(handmade([[1, 2]])), "svg")
        assert matplotlib.rcParams["font.size"] == 31


def test_a_band_that_crosses_zero_does_not_stretch_a_log_axis():
    values = np.ones((2, 1, 30)) + np.linspace(0, 0.1, 30)
    values[0, 0, 0] = 3000
    (axes,) = mcsim.plot(handmade(values, factors={"n": [1, 2]}), kind="line").axes
    assert axes.get_yscale() == "log"
    assert axes.get_ylim()[0] > 0.5


@pytest.mark.parametrize(("kind", "which"), [("box", "x"), ("line", "y"), ("lollipop", "x")])
def test_a_log_axis_is_labelled_from_end_to_end(kind, which):
    values = np.array([0.03, 2, 60])[:, None, None] * np.array([0.99, 1, 1.01])
    axes = mcsim.plot(handmade(values, factors={"n": [1, 2, 3]}), kind=kind).axes[0]
    ticks, limits = getattr(axes, f"get_{which}ticks")(), getattr(axes, f"get_{which}lim")()
    assert limits[0] <= ticks[0] <= 0.03 < 60 <= ticks[-1] <= limits[1]


@pytest.mark.parametrize(("low", "high"), [(0.0024, 1.7), (0.6, 3000), (4e-5, 2500)])
def test_a_log_axis_ends_near_the_values(low, high):
    values = np.array([low, high])[:, None, None] * np.array([0.99, 1, 1.01])
    ticks = mcsim.plot(handmade(values, factors={"n": [1, 2]})).axes[0].get_xticks()
    # Powers of ten would end over three times as far out.
    assert low / 3 < ticks[0] <= low < high <= ticks[-1] < 3 * high


def test_all_panels_break_their_titles_alike():
    factors = {"fraction": [0.1], "scheme": ["none", "bad_leverage"]}
    figure = mcsim.plot(handmade(np.arange(1.0, 7).reshape(1, 2, 1, 3), factors=factors))
    titles = [axes.get_title() for axes in figure.axes]
    assert titles == ["fraction = 0.1\nnone", "fraction = 0.1\nbad_leverage"]


def test_a_ratio_to_what_may_be_zero_is_not_drawn():
    values = [[[-1, 1, 2, -1], [5, 6, 7, 8]], [[2, 2, 2, 2], [5, 6, 7, 6]]]
    figure = mcsim.plot(handmade(values, factors={"n": [1, 2]}), x="n", baseline="A")
    np.testing.assert_equal(figure.axes[0].lines[0].get_ydata(), [np.nan, 3])


@pytest.mark.parametrize("kind", KINDS)
def test_infinite_values_are_counted_and_excluded_cells_are_not(kind):
    status = np.zeros((2, 2, 3))
    status[1, 1] = Status.EXCLUDED
    values = np.array([[[1, 2, np.inf], [1, 2, 3]]] * 2)
    figure = mcsim.plot(listed(values, status, n=[1, 2], p=[5, 5]), kind=kind)
    assert style.encoded(figure, "svg")
    words = " ".join(texts(figure))
    assert "infinite" in words
    assert not re.search("failed|not run|n/a", words)


@pytest.mark.parametrize("kind", [None, "box"])
def test_a_proportion_is_a_point_with_its_interval_and_target(kind):
    results = handmade([np.arange(40) < 36])
    results["error"].attrs = {"target": 0.95}
    (axes,) = mcsim.plot(results, kind=kind).axes
    _, interval, point = axes.collections
    wilson = stats.binomtest(36, 40).proportion_ci(method="wilson")
    assert interval.get_segments()[0][:, 0] == pytest.approx(wilson)
    assert point.get_offsets()[0, 0] == pytest.approx(0.9)
    assert axes.lines[0].get_xdata()[0] == 0.95


def test_a_zip_plot_ranks_the_intervals_and_colours_the_misses():
    results = estimated(
        [[5.5, 2, 4, np.nan]], se=[1, 1, 0.25, 1], degrees_of_freedom=np.inf, truth=5
    )
    figure = mcsim.plot(results, kind="zip")
    lines = figure.axes[0].collections[0]
    assert [each[:, 0].mean() for each in lines.get_segments()] == pytest.approx([0.5, -3, -1])
    first, second, third = map(tuple, lines.get_colors())
    assert first != second == third
    assert "30% cover\n1 failed" in texts(figure)


def test_heat_tiles_stand_by_their_own_levels():
    errors = np.arange(6.0).reshape(2, 3, 1, 1).repeat(2, axis=-1)
    results = estimated(errors, None, {"a": ["x", "y"], "b": [1, 2, 4]})
    axes = mcsim.plot(results, kind="heat", measure="bias", x="a").axes[0]
    assert axes.collections[0].get_array().tolist() == [[0, 3], [1, 4], [2, 5]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b = 1", "b = 2", "b = 4"]
