"""Times `Accumulator` beside the running sums that one would write in NumPy.

python benches/accumulator.py [n_examples]
"""

import sys
import time

import numpy as np

import bvd

N_MODELS = 48


def count_votes(models, n_classes):
    examples = np.arange(len(models[0]))
    counts = np.zeros((len(examples), n_classes), np.int32)
    for model in models:
        counts[examples, model] += 1


def sum_squares(models):
    """Quick, but it loses the variance of values that have a large mean."""
    total, squares = np.zeros((2, len(models[0])))
    for model in models:
        total += model
        squares += model * model


def welford(models):
    mean, squares = np.zeros((2, len(models[0])))
    for count, model in enumerate(models, 1):
        step = model - mean
        mean += step / count
        squares += step * (model - mean)


def sum_logs(models):
    total = np.zeros_like(models[0])
    for model in models:
        total += np.log(model.clip(1e-16))


def accumulate(truth, models, loss):
    accumulator = bvd.Accumulator(truth, loss=loss)
    for model in models:
        accumulator.add(model)
    return accumulator


def milliseconds(function, *arguments):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def report(name, truth, models, loss, baseline, *arguments):
    models = list(models) * (N_MODELS // len(models))
    add = milliseconds(accumulate, truth, models, loss) / N_MODELS
    plain = milliseconds(baseline, models, *arguments) / N_MODELS
    result = milliseconds(accumulate(truth, models, loss).result)
    print(f"| {name} | {add:.2g} | {plain:.2g}, `{baseline.__name__}` | {result:.0f} |")


def main(n=1_000_000):
    rng = np.random.default_rng(0)
    print("| Case | `add`, ms | NumPy, ms | `result`, ms |\n|---|--:|--:|--:|")
    for k in (2, 10, 100):
        truth, *models = rng.integers(k, size=(5, n))
        report(f"zero-one, {k} classes", truth, models, "zero_one", count_votes, k)
    truth, *models = rng.normal(size=(5, n))
    report("squared", truth, models, "squared", welford)
    report("squared", truth, models, "squared", sum_squares)
    truth, models = rng.integers(10, size=n // 10), rng.dirichlet(np.ones(10), (4, n // 10))
    report("log, a tenth of the examples x 10 classes", truth, models, "log", sum_logs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
