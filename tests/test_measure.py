"""For every loss: the reference against brute force, and the engine against the reference."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import oracle
import pytest
from awkward import ORIENTATIONS, engine
from recipes import LABEL_LOSSES, LOSSES_AND_FORMS, SIX_TERMS, Recipe, dtypes_for, recipes

from bvd import _engine
from bvd._core import INSTRUCTION_SETS
from bvd._problem import BadValue, UnreadableLabel
from bvd.reference import _measure as reference

every_loss = pytest.mark.parametrize(("loss", "form"), LOSSES_AND_FORMS)
every_orientation = pytest.mark.parametrize("orientation", ORIENTATIONS)


@pytest.fixture(params=[_engine, reference], ids=["core", "reference"])
def measure(request):
    return request.param.measure


@contextmanager
def noting(*context):
    try:
        yield
    except BaseException as error:
        error.add_note(" ".join(map(str, context)))
        raise


def assert_near(actual, expected, name):
    if np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-11, err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name)


def assert_agree(problem, actual, expected):
    """Two `Measures` agree to rounding, in all that a caller is shown."""
    names = [*SIX_TERMS, "total_weight", "n_examples"]
    if problem.loss in ("zero_one", "costs"):
        names += ["variance_on_unbiased", "variance_on_biased", "n_ties"]
    for name in names:
        assert_near(actual.means[name], expected.means[name], f"mean {name}")
    if actual.examples is None:
        return

    ours, theirs = actual.examples, expected.examples
    for name in SIX_TERMS:
        assert_near(ours[name], theirs[name], name)
    if problem.loss == "kohavi_wolpert":
        return
    kept = ~np.isnan(theirs["loss"])
    for name in theirs.keys() - {*SIX_TERMS, "c1", "c2"}:
        assert_near(ours[name][kept], theirs[name][kept], name)
    for ratio, term in [("c1", "noise"), ("c2", "variance")]:
        # A ratio magnifies the rounding of a small term.
        clear = ~(theirs[term] < 1e-4) | (problem.loss in LABEL_LOSSES)
        np.testing.assert_allclose(ours[ratio][clear], theirs[ratio][clear], atol=1e-8)
        if problem.costs is None:
            assert np.isnan(ours[ratio]).tolist() == (~kept | (ours[term] == 0)).tolist(), ratio
            assert not (ours[term] < 0).any(), term


def check_every_way(recipe):
    problem = recipe.problem()
    expected = reference.measure(problem, 1, True)
    for instruction_set in INSTRUCTION_SETS:
        with noting(recipe, instruction_set), engine(instruction_set):
            assert_agree(problem, _engine.measure(problem, 1, True), expected)
            assert_agree(problem, _engine.measure(problem, 1, False), expected)


@every_loss
def test_the_reference_follows_the_definitions(loss, form):
    for recipe in recipes(60, loss, form, tiny=True):
        with noting(recipe):
            problem = recipe.problem()
            means, examples = reference.measure(problem, 1, True)
            exact = {i: oracle.example_terms(problem, i) for i in range(recipe.n)}
            kept = [i for i, terms in exact.items() if terms]
            assert np.flatnonzero(~np.isnan(examples["loss"])).tolist() == kept
            assert means["n_examples"] == len(kept)
            weights = np.ones(recipe.n) if problem.sample_weight is None else problem.sample_weight
            assert means["total_weight"] == pytest.approx(weights[kept].sum())
            for name in exact[kept[0]] if kept else []:
                values = np.array([exact[i][name] for i in kept])
                assert_near(examples[name][kept], values.reshape(examples[name][kept].shape), name)
                if name in means and means["total_weight"]:
                    assert_near(means[name], np.average(values, weights=weights[kept]), name)
                if name == "tied":
                    assert means["n_ties"] == values.sum()
            np.testing.assert_equal(reference.measure(problem, 1, False).means, means)


@every_loss
def test_the_length_of_the_reference_s_chunks_changes_nothing(loss, form, monkeypatch):
    for recipe in recipes(5, loss, form, n=23):
        problem = recipe.problem()
        expected = reference.measure(problem, 1, True)
        with noting(recipe), monkeypatch.context() as patch:
            patch.setattr(reference._Chunks, "_length", lambda _: 5)
            assert_agree(problem, reference.measure(problem, 1, True), expected)


@every_loss
@every_orientation
def test_the_core_agrees_with_the_reference(loss, form, orientation):
    dtypes = dtypes_for(form)
    for dtype in dtypes:
        for recipe in recipes(24 // len(dtypes), loss, form, dtype=dtype, orientation=orientation):
            check_every_way(recipe)


@every_loss
@every_orientation
def test_the_core_agrees_on_complete_contiguous_input(loss, form, orientation):
    """The commonest input, which has kernels of its own."""
    common = {"orientation": orientation, "layout": "contiguous", "gaps": 0, "n_observations": 1}
    for dtype in ["uint8", "int32"] if form == "labels" else ["float32", "float64"]:
        for recipe in recipes(6, loss, form, dtype=dtype, **common):
            check_every_way(recipe)


@every_loss
@pytest.mark.parametrize("orientation", ORIENTATIONS[:2])
@pytest.mark.parametrize(("n", "m"), [(3, 66_000), (66_000, 3)])
def test_counters_and_buffers_do_not_overflow(loss, form, orientation, n, m):
    width, dtype = (0, "uint8") if form == "labels" else (0 if form == "values" else 3, "float32")
    check_every_way(
        Recipe(loss, form, n, m, 3, width, "realistic", dtype, orientation, ties="lowest")
    )


@every_orientation
def test_absolute_loss_with_very_many_outputs(orientation):
    """The core then takes an example at a time."""
    for recipe in recipes(12, "absolute", "values", n=4, m=9, width=4100, orientation=orientation):
        check_every_way(recipe)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [0, 3, 10])
def test_log_loss_of_many_models_does_not_underflow(dtype, width):
    """The core multiplies the models' probabilities."""
    problem = Recipe("log", "probabilities", 200, 300, width or 2, width, dtype=dtype).problem()
    cells = problem.predictions.parts[0].values
    cells[...] = np.arange(width) == 0 if width else 0
    actual = _engine.measure(problem, 1, True)
    assert_agree(problem, actual, reference.measure(problem, 1, True))
    assert not actual.examples["variance"].any()


@every_loss
def test_the_number_of_threads_changes_nothing(loss, form):
    for recipe in recipes(4, loss, form, n=3000, m=7):
        if recipe.n_classes > 20:
            recipe = replace(recipe, n_classes=20, width=min(recipe.width, 20))
        problem = recipe.problem()
        with noting(recipe), engine(small_blocks=True):
            first = _engine.measure(problem, 1, True)
            assert_agree(problem, first, reference.measure(problem, 1, True))
            for n_threads in (2, 5):
                means, examples = _engine.measure(problem, n_threads, True)
                np.testing.assert_equal(means, first.means)
                for name in SIX_TERMS:
                    np.testing.assert_array_equal(examples[name], first.examples[name])


@pytest.mark.parametrize("loss", ["squared", "costs"])
def test_the_summary_is_the_same_with_the_examples(measure, loss):
    problem = Recipe(loss, "values" if loss == "squared" else "labels", 66_000, 3, 3).problem()
    assert measure(problem, 1, True).means["loss"] == measure(problem, 1, False).means["loss"]


def spoil(problem, value, example=77, model=3):
    parts = problem.predictions.parts
    cells = parts[0].values[:, model] if len(parts) == 1 else parts[model].values
    cells[(example, -1)[: cells.ndim]] = value


BAD_VALUES = {
    "labels": [np.nan, np.inf, 0.5, -1, 3],
    "values": [np.nan, np.inf, -np.inf],
    "logits": [np.nan, np.inf, -np.inf],
    "probabilities": [np.nan, np.inf, -0.01, 1.5],
}


def spoiled_problems(loss, form, orientation):
    """Pairs of a sound problem and the same with one bad cell."""
    for width in [0] if form == "labels" else [0, 3]:
        n_classes = 3 if width or form == "labels" else 2
        recipe = Recipe(loss, form, 130, 19, n_classes, width, orientation=orientation)
        for value in BAD_VALUES[form]:
            problem = recipe.problem()
            spoil(problem, value)
            yield recipe.problem(), problem


@every_loss
@every_orientation
def test_one_bad_cell_is_found(measure, loss, form, orientation):
    for _, problem in spoiled_problems(loss, form, orientation):
        with pytest.raises(UnreadableLabel if form == "labels" else BadValue) as caught:
            measure(problem, 1, False)
        assert form == "labels" or caught.value.start <= 77 < caught.value.stop


@every_loss
@every_orientation
def test_a_model_of_no_weight_is_not_read(measure, loss, form, orientation):
    weights = 1.0 * (np.arange(19) != 3)
    for pair in spoiled_problems(loss, form, orientation):
        expected, actual = (measure(replace(p, model_weight=weights), 1, False) for p in pair)
        assert_agree(pair[0], actual, expected)


def test_a_square_that_overflows_is_a_bad_value(measure):
    problem = Recipe("squared", "values", 130, 19, 3).problem()
    spoil(problem, 1e200)
    with pytest.raises(BadValue):
        measure(problem, 1, False)
