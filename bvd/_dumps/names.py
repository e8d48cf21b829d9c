"""The usual names of columns. Each role has tiers, and a later one counts if no earlier does."""

import re
from functools import lru_cache

from bvd._dumps.spelling import words_in

Tiers = tuple[frozenset[str], ...]


def _tiers(*texts: str) -> Tiers:
    return tuple(frozenset(text.split()) for text in texts)


TRUTH = _tiers(
    "ytrue truth groundtruth gold goldlabel goldanswer truelabel truelabels trueclass truevalue "
    "correctanswer actual ytest",
    "target targets label labels",
    "y true class answer reference expected observed obs gt labelids",
)
PREDICTION = _tiers(
    "prediction predictions pred preds predicted ypred ypreds yhat predictedlabel predlabel "
    "predictedclass predictedanswer predictedvalue",
    "samples answers responses completions generations outputs filteredresps",
    "output response completion generation",
)
SCORE = _tiers(
    "probabilities probability probs prob proba probas yprob yproba logits logit distribution",
    "scores score yscore",
)
MODEL = _tiers(
    "model modelname modelid modelindex",
    "seed run runid repeat round trial replicate bootstrap rep resample",
)
ID = _tiers(
    "id exampleid rowid instanceid itemid questionid qid docid uid guid uuid rowindex",
    "index idx example instance row item key filename file path image rownr rownumber",
)
WEIGHT = _tiers("sampleweight sampleweights exampleweight instanceweight")

_ROLES = frozenset().union(*TRUTH, *PREDICTION, *SCORE, *MODEL, *ID, *WEIGHT)
_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_NUMBERED = re.compile(r"[A-Za-z]*\d+")
_CLASS_SCORE = re.compile(r"(?:confidence|prob(?:a|s|ability)?|logits?|score|p)[-_. :]+(.+)", re.I)
[_NOT_MODELS] = _tiers(
    "time timestamp date datetime second seconds sec secs ms latency duration elapsed runtime "
    "fold split epoch step seed run repeat id idx index weight weights group subset category "
    "confidence correct accuracy error loss majority vote text question prompt note notes "
    "comment comments kfold folds ids indices"
)
# These are also parts of models' names, as in RidgeCV.
[_NOT_MODELS_ALONE] = _tiers("cv rep iter iteration istest resample")
[_NOT_MODELS_FILES] = _tiers(
    "test val valid validation dev eval train x y true gt label labels target targets solution "
    "id ids idx index indices fold folds classes names weights config metrics readme license"
)


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """What is left to compare, once case, spaces and punctuation are set aside."""
    return "".join(words_in(name))


def names_a_role(name: str) -> bool:
    return key_of(name) in _ROLES


def names_cells(name: str) -> bool:
    """Whether it surely heads a lone column, whose labels may be words such as "key" or "y"."""
    return any(key_of(name) in tier for tier in (*TRUTH[:2], PREDICTION[0], SCORE[0]))


def is_index(name: str) -> bool:
    """Whether pandas or R wrote this column for a frame's index."""
    return _INDEX.fullmatch(name) is not None


def is_some_id(name: str) -> bool:
    """Such as ``PassengerId``, and not ``run_id`` or ``label_id``."""
    if not name.lower().endswith(("id", "ids")):
        return False
    *subject, last = words_in(name)
    of_what = "".join(subject)
    return last in ("id", "ids") and of_what not in _ROLES and of_what not in _NOT_MODELS


def class_scored_by(name: str) -> str | None:
    """The ``cat`` in ``prob_cat`` or ``confidence.cat``."""
    match = _CLASS_SCORE.fullmatch(name)
    return match[1] if match else None


def seems_no_model(name: str) -> bool:
    """``fold`` and ``fit_time`` do, but ``fold_3`` names a model."""
    words = words_in(name)
    if any(map(str.isdecimal, words)):
        return False
    is_named = any(key_of(name) in tier for tier in (*TRUTH, _NOT_MODELS_ALONE))
    return is_named or not _NOT_MODELS.isdisjoint(words)


def seems_no_models_file(stem: str) -> bool:
    """``test_labels`` and ``ids`` do, but ``svm_labels`` names a model."""
    words = words_in(stem)
    return words not in ([], ["x"]) and _NOT_MODELS_FILES.issuperset(words)


@lru_cache(maxsize=8)
def notable(names: tuple[str, ...]) -> list[int]:
    """The few columns that any test above may find. The files of a study share their names."""
    tests = (names_a_role, is_index, is_some_id, class_scored_by, seems_no_model)
    return [
        i
        for i, name in enumerate(names)
        if not (name.isdecimal() or _NUMBERED.fullmatch(name)) and any(test(name) for test in tests)
    ]
