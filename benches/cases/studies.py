"""Studies and plots. The read is the learner's own fitting, or matplotlib's own drawing."""

from functools import cache, partial

import numpy as np
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from mlxtend.evaluate import bias_variance_decomp
from race import Race, case, terms
from rivals.labels import count_models
from sklearn import datasets
from sklearn.base import clone, is_classifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from votes import make_labels

import bvd

row = partial(case, "Studies and plots")

# A study has one round for so many cells, so 100 at the default size.
CELLS_PER_ROUND, FEWEST_ROUNDS = 10**6, 2


@cache
def split(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=0)
    return X, y, X_test, y_test


def fit(estimator, X, y, X_test):
    return clone(estimator).fit(X, y).predict(X_test)


def studying(n_cells, name, estimator, n_jobs=None, is_first_call=False, **swept):
    """Every way fits on the same bootstrap samples. A sweep's answer is for each value."""
    X, y, X_test, y_test = split(name)
    n_rounds, classifies = max(FEWEST_ROUNDS, n_cells // CELLS_PER_ROUND), is_classifier(estimator)
    n_jobs = n_jobs if n_rounds > FEWEST_ROUNDS else None  # So that a quick check stays quick.
    settings = [{swept["param_name"]: each} for each in swept.get("param_range", [])] or [{}]
    learners = [clone(estimator).set_params(**each) for each in settings]

    def start():
        if is_first_call and n_jobs:
            get_reusable_executor().shutdown()

    def ours():
        start()
        study = bvd.study.sweep if swept else bvd.study.estimate
        options = {"X_test": X_test, "y_test": y_test, "n_rounds": n_rounds, "n_jobs": n_jobs}
        result = study(estimator, X, y, random_state=0, ties="lowest", **options, **swept)
        return list(map(terms, result.decompositions if swept else [result.decomposition]))

    def fit_all():
        start()
        samples = np.random.RandomState(0).randint(len(y), size=(n_rounds, len(y)))
        fits = (delayed(fit)(each, X[s], y[s], X_test) for each in learners for s in samples)
        return np.reshape(Parallel(n_jobs)(fits), (len(learners), n_rounds, -1))

    def summarise(models):
        if classifies:
            return count_models(y_test, models, y.max() + 1)
        errors = models - y_test
        return np.mean(errors**2), np.mean(errors.mean(axis=0) ** 2), errors.var(axis=0).mean()

    def mlxtend(learner):
        loss = "0-1_loss" if classifies else "mse"
        return bias_variance_decomp(learner, X, y, X_test, y_test, loss, n_rounds, random_seed=0)

    rivals = {"joblib": lambda: list(map(summarise, fit_all()))}
    if not swept:  # It would take too long, and is never the faster.
        rivals["mlxtend"] = lambda: list(map(mlxtend, learners))
    # A tree that is cut back may choose another of two equally good splits.
    return Race(ours, rivals, None if swept else fit_all, ours, tolerance=0.3 if swept else 1e-7)


@row("`estimate`, ridge on 294 rows")
def _(n_cells, folder):
    return studying(n_cells, "diabetes", Ridge())


@row("`estimate`, naive Bayes on 1,198 rows, 2 workers")
def _(n_cells, folder):
    return studying(n_cells, "digits", GaussianNB(), n_jobs=2)


@row("`estimate`, AdaBoost, 2 workers that must start", share=0.5, small=None)
def _(n_cells, folder):
    booster = AdaBoostClassifier(n_estimators=10, random_state=0)
    return studying(n_cells, "digits", booster, n_jobs=2, is_first_call=True)


@row("`sweep`, 12 depths of a tree, 2 workers", share=0.3)
def _(n_cells, folder):
    tree = DecisionTreeClassifier(random_state=0)
    return studying(n_cells, "digits", tree, 2, param_name="max_depth", param_range=range(1, 13))


def drawing(ours, plain):
    """Each makes a figure, and renders it."""

    def render(draw):
        canvas = FigureCanvasAgg(Figure(figsize=(5.5, 3.6)))
        draw(ax=canvas.figure.subplots())
        canvas.draw()

    return Race(partial(render, ours), {}, partial(render, plain), answer=tuple)


@row("`plot.bars`, 100 groups", share=0.001)
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 10)
    examples = bvd.decompose_examples(truth, matrix, model_axis=1)
    results = examples.by(np.arange(len(truth)) // 100)

    def plain(ax):
        loss, bias, net = np.array([(r.loss, r.bias, r.net_variance) for r in results.values()]).T
        names = list(map(str, results))
        ax.barh(names, bias, label="bias")
        ax.barh(names, net, left=bias, label="net variance")
        ax.plot(loss, names, "D", label="loss")
        ax.legend(loc="upper center")

    return drawing(partial(bvd.plot.bars, results), plain)


@row("`plot.convergence`, 100 models, uint8")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 100, 10, "uint8")

    def plain(ax):
        result = bvd.decompose(truth, matrix, model_axis=1)
        for name in ["loss", "bias", "net_variance", "variance_on_unbiased", "variance_on_biased"]:
            ax.semilogx(np.geomspace(1, 100, 21), [getattr(result, name)] * 21, "o-", label=name)
        ax.legend(loc="upper center")

    return drawing(partial(bvd.plot.convergence, truth, matrix, model_axis=1), plain)
