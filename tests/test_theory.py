"""Both implementations against the definitions, the theorems and known figures."""

import json
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from awkward import BERT, TERMS, TRUTH, VOTES, needs_bert, problems, tie_rules
from hypothesis import given

SPLIT = ["variance_on_unbiased", "variance_on_biased"]


def mean(values):
    values = list(values)
    return Fraction(sum(values), len(values))


def modes_of(row):
    counts = Counter(row)
    top = max(counts.values())
    return sorted(label for label, count in counts.items() if count == top)


def exact_terms(true, row, ties):
    """One example's terms, straight from the definitions."""
    loss = mean(y != true for y in row)
    choices = []
    for main in modes_of(row)[: 1 if ties == "lowest" else None]:
        bias = int(main != true)
        variance = Fraction(len(row) - row.count(main), len(row))
        choices.append(
            {
                "loss": loss,
                "bias": bias,
                "variance": variance,
                "net_variance": loss - bias,
                "variance_on_unbiased": 0 if bias else loss - bias,
                "variance_on_biased": bias - loss if bias else 0,
                "varn": variance if bias else 0,
            }
        )
    return {name: mean(choice[name] for choice in choices) for name in choices[0]}


def small_problem(problem):
    truth, matrix, labels = problem.codes()
    return labels[truth], labels[matrix]


small_problems = problems(max_cells=600).map(small_problem)


def close_to(values):
    return pytest.approx([float(value) for value in values], abs=1e-12)


@given(small_problems, tie_rules)
def test_terms_follow_the_definitions(api, problem, ties):
    truth, matrix = problem
    rows = matrix.tolist()
    exact = [exact_terms(true, row, ties) for true, row in zip(truth.tolist(), rows, strict=True)]
    examples = api.decompose_examples(truth, matrix, model_axis=1, ties=ties)
    for name in TERMS:
        assert getattr(examples, name).tolist() == close_to(terms[name] for terms in exact)
    assert examples.main_prediction.tolist() == [modes_of(row)[0] for row in rows]
    assert examples.tied.tolist() == [len(modes_of(row)) > 1 for row in rows]
    assert examples.order_correct.tolist() == [
        modes_of(row) == [true] for true, row in zip(truth.tolist(), rows, strict=True)
    ]
    for summary in [examples.summary(), api.decompose(truth, matrix, model_axis=1, ties=ties)]:
        means = [mean(terms[name] for terms in exact) for name in TERMS + SPLIT]
        assert [getattr(summary, name) for name in TERMS + SPLIT] == close_to(means)
        assert (summary.n_examples, summary.n_models) == matrix.shape
        assert summary.n_ties == examples.tied.sum()


@given(small_problems)
def test_biasvar_and_biasvarx_follow_the_definitions(api, problem):
    truth, matrix = problem
    exact = [exact_terms(*pair, "lowest") for pair in zip(truth, matrix.tolist(), strict=True)]
    names = ["loss", "bias", "net_variance", "variance_on_unbiased", "varn", "variance_on_biased"]
    means = [mean(terms[name] for terms in exact) for name in names]
    assert list(api.biasvar(truth, matrix)) == close_to(means)
    first = close_to(exact[0][name] for name in ["loss", "bias", "variance"])
    assert list(api.biasvarx(truth[0], matrix[0])) == first
    assert list(api.biasvarx(truth[0].item(), matrix[0].tolist())) == first


@given(small_problems)
def test_theorem_2(api, problem):
    truth, matrix = problem
    examples = api.decompose_examples(truth, matrix, model_axis=1, ties="lowest")
    for true, row, main, c2 in zip(
        truth, matrix, examples.main_prediction, examples.c2, strict=True
    ):
        strays = row[row != main]
        if not len(strays):
            assert np.isnan(c2)
        else:
            assert c2 == pytest.approx(1 if main == true else -np.mean(strays == true))


@given(problems(max_cells=5000), tie_rules)
def test_the_identity_and_the_bounds(api, problem, ties):
    each = api.decompose_examples(**problem.arguments(), ties=ties)
    total = each.summary()
    for terms in [each, total]:
        parts = terms.noise_effect + terms.bias + terms.net_variance
        np.testing.assert_allclose(terms.loss, parts, rtol=0, atol=1e-12)
    np.testing.assert_allclose(
        each.net_variance, np.nan_to_num(each.c2) * each.variance, atol=1e-12
    )
    assert total.net_variance == pytest.approx(
        total.variance_on_unbiased - total.variance_on_biased
    )
    assert np.all(each.loss <= each.bias + each.variance + 1e-12)
    assert np.all(each.loss >= abs(each.bias - each.variance) - 1e-12)


@pytest.mark.parametrize(
    ("ties", "figures"),
    [("average", "9/20 3/8 7/20 3/40 7/40 1/10"), ("lowest", "9/20 1/2 7/20 -1/20 1/10 3/20")],
)
def test_worked_values(api, ties, figures):
    result = api.decompose(TRUTH, VOTES, ties=ties)
    expected = close_to(map(Fraction, figures.split()))
    assert [getattr(result, name) for name in TERMS + SPLIT] == expected
    assert (result.noise, result.noise_effect, result.n_ties) == (0, 0, 1)


@needs_bert
def test_ten_bert_seeds_on_mnli(api):
    truth = np.loadtxt(BERT / "gold.txt", dtype=int)
    seeds = np.array([json.loads(path.read_text()) for path in BERT.glob("*/pred_results.txt")])

    average = api.decompose(truth, seeds)
    assert (average.n_examples, average.n_models, average.n_ties) == (9815, 10, 129)
    assert [getattr(average, name) for name in TERMS + SPLIT] == pytest.approx(
        [0.1527967397, 0.1454406521, 0.0439327560, 0.0073560876, 0.0234895568, 0.0161334692],
        abs=1e-10,
    )
    lowest = api.decompose(truth, seeds, ties="lowest")
    assert [getattr(lowest, name) for name in TERMS] == pytest.approx(
        [0.1527967397, 0.1448802853, 0.0439327560, 0.0079164544], abs=1e-10
    )
    assert list(api.biasvar(truth, seeds.T)) == pytest.approx(
        [0.1527967397, 0.1448802853, 0.0079164544, 0.0237799287, 0.0201528273, 0.0158634743],
        abs=1e-10,
    )
