"""The pictures hold the right numbers, and their text stays readable."""

import io
from dataclasses import replace
from itertools import pairwise

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import bvd
from bvd import plot

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=60)
VOTES = np.where(RNG.random((60, 40)) < 0.3, TRUTH[:, None], RNG.integers(3, size=(60, 40)))
RESULTS = [bvd.decompose(TRUTH, VOTES[:, :count]) for count in (3, 9, 27, 40)]
EXAMPLES = bvd.decompose_examples(TRUTH, VOTES)
FIVE_TERMS = ["loss", "bias", "net_variance", "variance_on_unbiased", "variance_on_biased"]


@pytest.fixture
def ax():
    return Figure(figsize=(5.5, 3.6), layout="constrained").subplots()


def texts(artists):
    return [each.get_text() for each in artists]


def test_curves_are_the_five_terms_in_the_order_of_the_values(ax):
    assert plot.curves(np.array([4, 3, 2, 1]), iter(RESULTS), ax=ax) is ax
    for line, term in zip(ax.lines[:5], FIVE_TERMS, strict=True):
        assert line.get_xdata().tolist() == [1, 2, 3, 4]
        assert line.get_ydata().tolist() == [getattr(each, term) for each in RESULTS[::-1]]
    assert len({line.get_marker() for line in ax.lines[:5]}) == 5


def test_curves_show_only_the_terms_that_the_loss_has(ax):
    result = bvd.decompose(bvd.Observations(VOTES[:, :2]), VOTES, loss="squared")
    plot.curves([1], [result], ax=ax)
    assert texts(ax.get_legend().get_texts()) == ["loss (L)", "bias (B)", "variance (V)", "noise"]


@pytest.mark.parametrize(
    ("values", "scale", "ticks"),
    [
        ([1, 100, 200, 300], "linear", None),
        ([0.001, 0.01, 0.1, 1], "log", None),
        ([0, 0.01, 0.1, 1], "linear", ["0", "0.01", "0.1", "1"]),
        ([8, 2, None, np.inf], "linear", ["8", "2", "None", "inf"]),
        ([True, False, "gini", (5, 5)], "linear", ["True", "False", "gini", "(5, 5)"]),
    ],
)
def test_the_x_axis_suits_the_values(ax, values, scale, ticks):
    plot.curves(values, RESULTS, ax=ax)
    assert ax.get_xscale() == scale
    assert ax.lines[0].get_xdata().tolist() == ([0, 1, 2, 3] if ticks else values)
    assert not ticks or texts(ax.get_xticklabels()) == ticks


@pytest.mark.parametrize("size", [(3.3, 2.5), (5.5, 3.6)])
def test_the_legend_is_inside_the_axes_and_above_the_curves(size):
    ax = plot.curves(range(4), RESULTS, ax=Figure(size, layout="constrained").subplots())
    ax.figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert ax.bbox.x0 <= legend.x0 < legend.x1 <= ax.bbox.x1
    assert legend.y0 > ax.transData.transform((0, max(each.loss for each in RESULTS)))[1]


def test_negative_terms_lie_left_of_zero(ax):
    noisy = bvd.decompose(bvd.Observations([[0, 0, 0, 1, 2]]), [[0, 1, 1, 1, 2]])
    assert plot.bars({"noisy": noisy, "plain": RESULTS[0]}, ax=ax) is ax
    spans = [sorted(bars[0].get_bbox().intervalx) for bars in ax.containers]
    np.testing.assert_allclose(spans, [[-0.08, 0], [0, 1], [-0.28, -0.08]])
    assert ax.lines[0].get_xdata().tolist() == [noisy.loss, RESULTS[0].loss]
    assert ax.get_xlim()[0] < -0.28


@pytest.mark.parametrize("count", [1, 12, 200])
@pytest.mark.parametrize("pattern", ["{i}{pad}", "{pad}{i}{pad}", "{odd}{pad}{i}{pad}{odd}"])
def test_many_long_names_stay_apart_and_leave_room_for_the_bars(ax, count, pattern):
    names = [pattern.format(i=i, odd=i % 2, pad="/folder" * 20) for i in range(count)]
    plot.bars(dict.fromkeys(names, RESULTS[0]), ax=ax)
    ax.figure.draw_without_rendering()
    labels = ax.get_yticklabels()
    assert len(set(texts(labels))) == len(labels) >= min(count, 25)
    boxes = [label.get_window_extent() for label in labels]
    assert all(upper.y0 >= lower.y1 - 1 for upper, lower in pairwise(boxes))
    assert ax.get_position().width > 0.5


@pytest.mark.parametrize("parse_math", [True, False])
@pytest.mark.parametrize("name", ["_private", "$1 or $2", r"$\nonsense{$"])
def test_users_text_is_drawn_as_it_is(name, parse_math):
    drawn = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": parse_math}):
        first, second, third = Figure((15, 4)).subplots(1, 3)
        plot.curves([name], RESULTS[:1], xlabel=name, ax=first)
        plot.bars({name: RESULTS[0]}, ax=second)
        plot.margins({name: EXAMPLES}, ax=third)
        first.figure.savefig(drawn, format="svg")
    assert drawn.getvalue().count(f">{name}</text>") == 4


def test_margins_are_weighted_and_skip_dropped_examples(ax):
    votes = [[0, 0, 0, 1], [1, 1, 1, 1], [None] * 4]
    examples = bvd.decompose_examples([0] * 3, votes, sample_weight=[3, 1, 9], nan_policy="omit")
    assert plot.margins(examples, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[-1, 0], [-1, 0.25], [0.5, 1], [1, 1]]


@pytest.mark.parametrize("weights", [None, np.arange(40) % 3])
@pytest.mark.parametrize("predictions", [VOTES, VOTES.T, dict(enumerate(VOTES.T.astype(str)))])
def test_convergence_decomposes_the_first_models(ax, predictions, weights):
    truth = TRUTH.astype(str) if isinstance(predictions, dict) else TRUTH
    assert plot.convergence(truth, predictions, model_weight=weights, ax=ax) is ax
    models = np.arange(40) if weights is None else np.flatnonzero(weights)
    counts, biases = ax.lines[1].get_data()
    assert (counts[0], counts[-1]) == (1, len(models))
    for count, bias in zip(counts.astype(int), biases, strict=True):
        first = models[:count]
        options = {} if weights is None else {"model_weight": weights[first]}
        assert bias == pytest.approx(bvd.decompose(TRUTH, VOTES[:, first], **options).bias)


def test_convergence_skips_first_models_that_have_only_gaps(ax):
    plot.convergence([0], [[None, 0, 1]], nan_policy="omit", ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[2, 0], [3, 0.5]]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.curves([1], RESULTS), "has 1 values, but decompositions has 4"),
        (lambda: plot.curves([], []), "nothing to draw"),
        (lambda: plot.curves("depth", RESULTS), "param_range is of type str"),
        (lambda: plot.curves([1], [EXAMPLES]), r"decompositions\[0\].*summary"),
        (lambda: plot.curves([1], RESULTS[:1], ax=Figure()), "ax is of type Figure"),
        (lambda: plot.bars(RESULTS), "Pass a dict"),
        (lambda: plot.bars({}), "nothing to draw"),
        (lambda: plot.bars({"a": 0.5}), r"results\['a'\] is of type float"),
        (lambda: plot.margins(RESULTS[0]), "decompose_examples"),
        (lambda: plot.margins(replace(EXAMPLES, margin=None)), "votes for classes"),
        (lambda: plot.convergence(TRUTH, VOTES, los="log"), "no option 'los'"),
    ],
)
def test_bad_arguments_are_named(draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw()


def test_pyplot_is_loaded_only_for_a_new_figure(run_python):
    result = run_python("""
        import os, sys
        os.environ["MPLBACKEND"] = "agg"
        import bvd
        from matplotlib.figure import Figure
        examples = bvd.decompose_examples([0, 1], [[0, 0, 1], [0, 0, 1]])
        first, second, third = Figure().subplots(3)
        bvd.plot.bars(examples.by([0, 1]), ax=first)
        bvd.plot.margins(examples, ax=second)
        bvd.plot.convergence([0], [[0, 1]], ax=third).figure.savefig("picture.png")
        print("matplotlib.pyplot" in sys.modules)
        print(len(bvd.plot.bars(dict.fromkeys(range(100), examples.summary())).get_yticks()))
    """)
    assert result.stdout == "False\n100\n", result.stderr
