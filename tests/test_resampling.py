"""The bootstrap's draws, and its terms in each resample."""

import numpy as np
import pytest
from awkward import KINDS, engine, make_votes

import bvd
from bvd import _core
from bvd._intervals import bootstrap
from bvd._intervals.draws import BLOCK, Draws
from bvd._intervals.population import find_population
from bvd._results import SUMMED
from bvd._solve import prepare
from bvd._threads import thread_limit


def times_drawn(rng, n_units, n_resamples):
    return Draws(rng, n_units, n_resamples).draw_all(2)[:, :n_resamples]


def resample(truth, predictions, n_resamples, groups=None, n_threads=1, **options):
    learner = prepare(truth, predictions, model_axis=1, **options)
    with thread_limit(n_threads):
        population = find_population([learner], groups)
        return bootstrap.resample(population, np.random.default_rng(0), n_resamples)[0]


def check(truth, predictions, n_resamples=70, groups=None, checked=(0, 33, -1), **options):
    """Against the reference, with the same draws as weights. Every unit must have weight."""
    n, m = predictions.shape[:2]
    rng = np.random.default_rng(0)
    units = np.arange(n) if groups is None else groups
    examples = times_drawn(rng, units.max() + 1, n_resamples)[units]
    models = times_drawn(rng, m, n_resamples)
    expected = []
    for r in checked:
        weights = {
            "sample_weight": examples[:, r] * options.get("sample_weight", 1.0),
            "model_weight": models[:, r] * options.get("model_weight", 1.0),
        }
        result = bvd.reference.decompose(truth, predictions, model_axis=1, **options | weights)
        expected.append([getattr(result, name) or 0 for name in SUMMED])
    n_terms = len(SUMMED) - 2 * (result.variance_on_biased is None)
    for instruction_set in _core.INSTRUCTION_SETS:
        with engine(instruction_set):
            terms = resample(truth, predictions, n_resamples, groups, **options)
        np.testing.assert_allclose(
            terms[list(checked), :n_terms],
            np.array(expected)[:, :n_terms],
            1e-5,
            1e-7 * ("loss" not in options),
        )


@pytest.mark.parametrize("n_units", [2, 3, 65, BLOCK - 1, BLOCK, 2 * BLOCK + 7])
def test_the_draws_are_multinomial(n_units):
    rng = np.random.default_rng(0)
    times = np.hstack([times_drawn(rng, n_units, 200) for _ in range(5)]).astype(float)
    assert (times.sum(axis=0) == n_units).all()
    assert np.abs(times.mean(axis=1) - 1).max() < 5 / 1000**0.5
    # Single units, and both neighbours and distant ones together.
    for chosen in (times[:1], times[-1:], times[: n_units // 2], times[::2]):
        variance = len(chosen) * (1 - len(chosen) / n_units)
        assert chosen.sum(axis=0).var() == pytest.approx(variance, rel=0.2)


def test_every_instruction_set_makes_the_same_draws():
    expected = times_drawn(np.random.default_rng(0), 5000, 77)
    for instruction_set in _core.INSTRUCTION_SETS:
        with engine(instruction_set):
            assert np.array_equal(times_drawn(np.random.default_rng(0), 5000, 77), expected)


@pytest.mark.parametrize("ties", ["average", "lowest"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("m", "n_classes"), [(2, 2), (7, 3), (33, 500), (255, 2), (700, 5)])
def test_zero_one(m, n_classes, kind, ties):
    truth, votes = make_votes(kind, 131, m, n_classes)
    check(truth - 2, votes - 2, ties=ties)


@pytest.mark.parametrize("m", [2, 7, 104, 105, 300])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1), (0, 1e-140), (0, 1e140)])
def test_squared(m, offset, scale):
    values = np.random.default_rng(m).normal(size=(131, m + 1)) * scale + offset
    values[5] = offset
    check(values[:, 0], values[:, 1:], loss="squared")
    check(np.zeros(131), values[:, 1:], loss="squared")


@pytest.mark.parametrize("options", [{}, {"loss": "squared"}, {"loss": "absolute"}])
class TestEachWay:
    @pytest.mark.parametrize("dtype", ["uint8", ">i4", "int32", "float32"])
    @pytest.mark.parametrize("order", "CF")
    def test_layouts(self, options, dtype, order):
        truth, votes = make_votes("realistic", 200, 140, 4)
        check(truth, votes.astype(dtype, order=order), 208, **options)

    @pytest.mark.parametrize("m", [3, 150])
    def test_gaps(self, options, m):
        truth, votes = make_votes("realistic", 200, m, 4)
        gaps = np.random.default_rng(1).random(votes.shape) < 0.6
        gaps[np.arange(200), np.arange(200) % m] = False
        check(truth, np.where(gaps, np.nan, votes), nan_policy="omit", **options)

    def test_weights_and_groups(self, options):
        truth, votes = make_votes("realistic", 300, 9, 4)
        weights = np.random.default_rng(1).random(300)
        check(truth, votes, groups=np.arange(300) * 7 % 40, sample_weight=weights, **options)
        check(truth, votes, model_weight=weights[:9], **options)

    def test_weights_beyond_single_precision(self, options):
        truth, votes = make_votes("uniform", 20, 9, 4)
        weights = np.append(1, np.full(19, 1e-60))
        check(truth, votes, checked=range(8), sample_weight=weights, **options)

    @pytest.mark.parametrize("few_examples", [0, 10**6])
    @pytest.mark.parametrize("n_groups", [None, BLOCK + 9])
    def test_many_blocks_on_any_threads(self, options, n_groups, few_examples, monkeypatch):
        monkeypatch.setattr(bootstrap, "FEW_EXAMPLES", few_examples)
        monkeypatch.setattr(bootstrap, "STEP_CELLS", 1 << 16)
        truth, votes = make_votes("realistic", 2 * BLOCK + 70, 5, 3)
        groups = n_groups and np.arange(len(truth)) % n_groups
        check(truth, votes, 3, groups, checked=[0, 2], **options)
        one, three = (resample(truth, votes, 3, groups, k, **options) for k in (1, 3))
        assert np.array_equal(one, three)


def test_every_loss_over_classes_with_and_without_noise():
    rng = np.random.default_rng(0)
    scores, observed = rng.dirichlet([1, 1, 1], (90, 6)), rng.integers(3, size=(90, 4))
    for loss in ("zero_one", "log", "brier", bvd.CostMatrix([[0, 1, 2], [3, 0, 1], [1, 5, 0]])):
        check(observed[:, 0], scores, loss=loss)
        check(bvd.Observations(observed), scores, loss=loss)


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
@pytest.mark.parametrize("n_classes", [2, 3, 150])
def test_class_scores(loss, n_classes):
    rng = np.random.default_rng(0)
    scores, truth = rng.dirichlet(np.ones(n_classes), (150, 7)), rng.permutation(150) % n_classes
    check(truth, scores, loss=loss)
    check(truth, np.log(scores).astype("f4", order="F"), loss=loss, from_logits=True)
    scores[rng.random(150) < 0.5, 1:4] = np.nan
    check(truth, scores, loss=loss, nan_policy="omit")


@pytest.mark.parametrize("options", [{"loss": "brier"}, {"threshold": 0.3}])
@pytest.mark.parametrize("pos_label", ["no", "yes"])
def test_one_score_per_cell(options, pos_label):
    rng = np.random.default_rng(0)
    truth = rng.choice(["no", "yes"], 100)
    scores = (rng.random((100, 5)) + 0.2 * (truth == pos_label)[:, None]) / 1.2
    check(truth, scores, pos_label=pos_label, **options)


def test_the_scores_of_a_model_without_weight_are_not_read():
    scores = np.random.default_rng(0).dirichlet([1, 1, 1], (4, 90))
    truth, models = np.arange(90) % 3, [*scores, np.full((90, 3), np.nan)]
    result = bvd.confidence_interval(truth, models, model_weight=[1, 1, 1, 1, 0])
    assert result.bias == pytest.approx(bvd.confidence_interval(truth, list(scores)).bias)


@pytest.mark.parametrize(("m", "n_outputs"), [(3, 2), (110, 3), (4, 200)])
def test_several_outputs(m, n_outputs):
    values = np.random.default_rng(0).normal(size=(100, m + 1, n_outputs))
    check(values[:, 0], values[:, 1:], loss="squared")
    values[::3, 1, 0] = np.nan
    check(values[:, 0], values[:, 1:], loss="squared", nan_policy="omit")


@pytest.mark.parametrize("m", [16_383, 16_384])
def test_the_most_models_that_the_kernels_take(m):
    votes = np.random.default_rng(0).permuted(np.tile(np.arange(m), (3, 1)), axis=1)
    check(np.arange(3), votes, 2, checked=[1])
    check(np.arange(3), votes, 2, checked=[1], loss="squared")


def test_very_many_groups_take_more_passes(monkeypatch):
    monkeypatch.setattr(bootstrap, "MAX_HELD_BYTES", 0)
    truth, votes = make_votes("realistic", 300, 9, 4)
    terms = resample(truth, votes, 200, np.arange(300) // 2)
    assert len(np.unique(terms, axis=0)) == 200
    assert np.array_equal(terms[:64], resample(truth, votes, 64, np.arange(300) // 2))
