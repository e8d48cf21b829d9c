"""Joining the results for disjoint examples."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import bvd

ONE = bvd.decompose([0], [[0, 0, 1]])


@pytest.mark.parametrize("loss", ["zero_one", "squared", "absolute"])
def test_the_parts_give_the_whole(loss):
    rng = np.random.default_rng(0)
    truth, votes = rng.integers(3, size=(90, 3)), rng.integers(3, size=(90, 4)).astype(float)
    votes[::7] = np.nan
    weights = rng.random(90)

    def decompose(rows):
        options = {"loss": loss, "sample_weight": weights[rows], "nan_policy": "omit"}
        return bvd.decompose(bvd.Observations(truth[rows]), votes[rows], **options)

    parts = map(decompose, np.split(np.arange(90), [2, 30]))
    assert bvd.combine(parts).to_dict() == pytest.approx(decompose(slice(None)).to_dict())


def test_the_groups_of_by_are_taken_as_they_come():
    examples = bvd.decompose_examples([0, 0, 1, 1], [[0, 0], [0, 1], [0, 0], [1, 1]])
    assert bvd.combine(examples.by(["a", "a", "b", "b"])) == examples.summary()


def test_a_shared_value_comes_back_exactly():
    part = replace(ONE, loss=0.1, total_weight=3.0)
    assert bvd.combine([part]) == part
    assert bvd.combine([part] * 7).loss == 0.1


@pytest.mark.parametrize("scale", [1e-320, 1.0, 1e300])
def test_sums_are_accurate_at_any_scale(scale):
    values = [1e16, *[1.0] * 1000, -1e16]
    parts = [replace(ONE, net_variance=value, total_weight=scale) for value in values]
    exact = sum(map(Fraction, values)) / len(values)
    assert bvd.combine(parts).net_variance == pytest.approx(float(exact), rel=1e-15)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([], "is empty"),
        (ONE, "Pass a list"),
        ([ONE, None], r"decompositions\[1\] is of type NoneType"),
        ([bvd.decompose_examples([0], [[0, 1]])], r"\.summary\(\)"),
        ([ONE, replace(ONE, loss_name="costs")], r"\[1\] has loss_name='costs'.*'zero_one'"),
        ({"a": ONE, "b": replace(ONE, ties="lowest")}, r"\['b'\] has ties='lowest'.*\['a'\]"),
        ([ONE, replace(ONE, n_models=4)], "n_models=4.*Accumulator"),
        ([replace(ONE, total_weight=1e308)] * 2, "overflows"),
    ],
)
def test_what_cannot_be_joined_is_refused(parts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bvd.combine(parts)
