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
from bvd._problem import BadValue, Codes, Problem, Source, UnreadableLabel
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
    with noting(recipe):
        check_problem(recipe.problem())


def check_problem(problem):
    expected = reference.measure(problem, 1, True)
    for instruction_set in INSTRUCTION_SETS:
        with noting(instruction_set), engine(instruction_set):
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


@pytest.mark.parametrize("loss", LABEL_LOSSES)
@pytest.mark.parametrize("m", [3, 30, 400, 4200])
def test_every_way_of_counting_many_classes(loss, m):
    """By sorting in 16 or 32 bits, by pairs and by hashing, as the sizes and weights have it."""
    sizes = {"n": 37, "m": m, "n_classes": 60 if loss == "costs" else 9000, "dtype": "int64"}
    for recipe in recipes(8, loss, "labels", **sizes):
        check_every_way(recipe)


@pytest.mark.parametrize("labels", [[-1, 1, 5], [2**15 - 1, 2**15, 0], [-(2**31), 2**31 - 1, 0]])
@pytest.mark.parametrize("dtype", ["int32", "int64", "float64"])
def test_labels_at_the_edges_of_16_and_32_bits(labels, dtype):
    cells = np.random.default_rng(0).choice(labels, (70, 7)).astype(dtype)
    problem = Problem("zero_one", Source([Codes(cells[:, 0])]), Source([Codes(cells[:, 1:])]))
    check_problem(replace(problem, ties="lowest", sample_weight=np.ones(70)))


@pytest.mark.parametrize("loss", ["zero_one", "costs"])
@pytest.mark.parametrize("n_classes", [1, 3, 40])
def test_tallied_votes_count_as_their_labels_do(loss, n_classes):
    problem = Recipe(loss, "labels", 130, 4, n_classes, gaps=0.6).problem()
    labels = problem.predictions.parts[0].values
    table = np.sum(labels == np.arange(n_classes)[:, None, None], axis=2, dtype=np.uint8).T
    tallied = replace(problem, predictions=Source([Codes(table)], "votes", n_classes))
    assert_agree(problem, _engine.measure(tallied, 1, True), reference.measure(problem, 1, True))


@pytest.mark.parametrize("m", [512, 1001, 20_000])
@pytest.mark.parametrize("pattern", ["normal", "few values", "sorted", "periodic"])
def test_the_median_of_many_models(m, pattern):
    """A sample brackets it. With a period, the sample may mislead."""
    values = np.random.default_rng(0).normal(size=(19, m))
    if pattern == "few values":
        values = np.sign(values + np.linspace(-0.1, 0.1, 19)[:, None]) + (values > 1)
    elif pattern == "sorted":
        values.sort()
    elif pattern == "periodic":
        values[:, ::2] += 100
    truth, predictions = (Source([Codes(each)], "values") for each in (values[:, 0], values))
    check_problem(Problem("absolute", truth, predictions))


@pytest.mark.parametrize("threshold", [0.1, 0.3, -0.1, -0.3, 1e-60, -1e-60, 1e60, -1e60])
def test_a_threshold_between_two_floats(threshold):
    problem = Recipe("zero_one", "logits", 200, 9, 2, dtype="float32").problem()
    nearest = np.float32(np.clip(threshold, -1e38, 1e38))
    around = [np.nextafter(nearest, np.float32(way)) for way in (-np.inf, np.inf)]
    cells = problem.predictions.parts[0].values
    cells[...] = np.random.default_rng(0).choice([nearest, *around], cells.shape)
    check_problem(replace(problem, threshold=threshold))


@every_orientation
@pytest.mark.parametrize("model_weight", [None, "any"])
@pytest.mark.parametrize("gaps", [0, 0.6])
def test_a_large_offset_costs_no_precision(orientation, model_weight, gaps):
    options = {"orientation": orientation, "model_weight": model_weight, "gaps": gaps}
    problem = Recipe("squared", "values", 130, 150, 3, **options).problem()
    parts = problem.truth.parts + problem.predictions.parts
    for part in parts:
        part.values[...] = np.round(part.values * 1024) / 1024
    expected = reference.measure(problem, 1, True).examples
    for part in parts:
        part.values[...] += 2.0**40
    actual = _engine.measure(problem, 1, True).examples
    for name in SIX_TERMS:
        np.testing.assert_allclose(actual[name], expected[name], rtol=1e-12, atol=1e-13)


@every_orientation
@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize(("count", "n", "m", "width"), [(8, 4, 9, 4100), (1, 2, 2, 66_000)])
def test_very_many_outputs(orientation, loss, count, n, m, width):
    """The core then takes an example at a time."""
    for recipe in recipes(count, loss, "values", n=n, m=m, width=width, orientation=orientation):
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


@every_loss
@every_orientation
def test_an_infinity_is_found_in_an_example_that_is_dropped(measure, loss, form, orientation):
    problem = Recipe(loss, form, 130, 30, 2, orientation=orientation, gaps=0.1).problem()
    truth = problem.truth.parts[0].values
    truth[77] = np.nan if truth.dtype.kind == "f" else problem.gap
    spoil(problem, np.inf)
    with pytest.raises(UnreadableLabel if form == "labels" else BadValue):
        measure(problem, 1, False)


def test_a_square_that_overflows_is_a_bad_value(measure):
    problem = Recipe("squared", "values", 130, 19, 3).problem()
    spoil(problem, 1e200)
    with pytest.raises(BadValue):
        measure(problem, 1, False)
