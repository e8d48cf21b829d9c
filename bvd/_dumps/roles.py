"""Which column of a sheet holds what."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from bvd._dumps import names
from bvd._dumps.blocks import Role, Want
from bvd._dumps.columns import Columns
from bvd._dumps.errors import DumpError, listed, quoted
from bvd._dumps.options import Options
from bvd._dumps.sheet import Sheet

_PICK_MODELS = "or name the models' columns with --prediction-column NAME"


def check_names_exist(sheets: Sequence[Sheet], options: Options) -> None:
    """Each of these flags may mean a column beside the truth, or one beside the predictions."""
    for flag in ("id_column", "weight_column", "by", "cluster_column", "drop_column"):
        for pattern in getattr(options, flag):
            if not any(_matches(sheet, pattern) for sheet in sheets):
                raise _no_such_column(sheets[0], pattern, flag)


def truth_columns(sheet: Sheet, options: Options) -> Columns:
    """For a file that holds the truth."""
    picker = _Picker(sheet, options)
    picker.take_named("truth", "truth_column", required=True)
    if len(sheet.names) == 1 and not sheet.has_header:  # Any other flag's 1 is for the predictions.
        picker.take("truth", [0])
        return picker.columns()
    picker.take_examples_columns()
    picker.take_usual("truth", names.TRUTH, "truth_column")
    if "truth" not in picker.taken:
        has_outputs = picker.free and options.has_values and not sheet.has_header
        if len(picker.free) != 1 and not has_outputs:
            raise no_truth(sheet, other_way="")
        picker.take("truth", picker.free)
    return picker.columns()


def prediction_columns(sheet: Sheet, options: Options, is_alone: bool, has_truth: bool) -> Columns:
    """`has_truth` says that another file does."""
    picker = _Picker(sheet, options)
    picker.take_named("predictions", "prediction_column", required=True)
    picker.take_named("models", "model_column", required=True)
    picker.take_named("truth", "truth_column", required=not has_truth)
    picker.take_examples_columns()
    # As in a competition's submission, where the predictions go under the truth's name.
    if not (has_truth and len(picker.free) == 1 and "predictions" not in picker.taken):
        picker.take_usual("truth", names.TRUTH, "truth_column", avoid_lists=True)
    if not has_truth and "truth" not in picker.taken and options.model_axis != 0:
        raise no_truth(sheet)

    has_prediction = "predictions" in picker.taken or picker.find(names.PREDICTION + names.SCORE)
    is_long = "ids" in picker.taken and (has_prediction or len(picker.free) == 2)
    picker.take_usual("models", names.MODEL if is_long else names.MODEL[:1], "model_column")
    if "predictions" not in picker.taken:
        is_wide = is_alone and "models" not in picker.taken
        picker.take("predictions", _find_predictions(picker, is_wide))
    return picker.columns()


class _Picker:
    def __init__(self, sheet: Sheet, options: Options) -> None:
        self.sheet, self.options = sheet, options
        self.taken: dict[Role, Sequence[int]] = {}
        self.index_only = False
        self._notable = names.notable(tuple(sheet.names)) if sheet.has_header else []
        self.free: Sequence[int] = range(len(sheet.names))
        self._drop([i for pattern in options.drop_column for i in _matches(sheet, pattern)])

    def take(self, role: Role, columns: Sequence[int]) -> None:
        if columns:
            self.taken[role] = columns
            self._drop(columns)

    def take_named(self, role: Role, flag: str, required: bool = False) -> None:
        columns: dict[int, None] = {}
        for pattern in getattr(self.options, flag):
            found = _matches(self.sheet, pattern)
            if required and not found:
                raise _no_such_column(self.sheet, pattern, flag)
            columns |= dict.fromkeys(found if len(found) == 1 else sorted({*found} & {*self.free}))
        self.take(role, list(columns))

    def take_examples_columns(self) -> None:
        for role, flag in _EXAMPLES_FLAGS:
            self.take_named(role, flag)
        self.take_usual("weights", names.WEIGHT, "weight_column")
        self.take_usual("ids", names.ID, "id_column")
        if "ids" not in self.taken:
            self._take_one("ids", self.where(names.is_some_id), "id_column")
        index = self.where(names.is_index)
        if "ids" not in self.taken and index and len(index) < len(self.free):
            self.take("ids", index)
            self.index_only = True
        self._drop(index)

    def take_usual(
        self, role: Role, tiers: names.Tiers, flag: str, avoid_lists: bool = False
    ) -> None:
        if role not in self.taken:
            scalars = self.find(tiers, lambda i: not self.sheet.depth(i))
            is_enough = scalars or role != "truth" or (avoid_lists and not self.options.has_values)
            self._take_one(role, scalars if is_enough else self.find(tiers), flag)

    def find(self, tiers: names.Tiers, allows: Callable[[int], object] | None = None) -> list[int]:
        named = list(filter(allows or (lambda _: True), self.where(names.names_a_role)))
        found = ([i for i in named if names.key_of(self.sheet.names[i]) in tier] for tier in tiers)
        return next(filter(None, found), [])

    def where(self, test: Callable[[str], object]) -> list[int]:
        notable = [i for i in self._notable if test(self.sheet.names[i])]
        return [i for i in notable if i in self.free]

    def refuse_several(self, columns: Sequence[int], what: str, flag: str) -> None:
        if len(columns) > 1:
            raise DumpError(
                f"In {self.sheet.name}, each of {listed([self.sheet.names[i] for i in columns])} "
                f"could hold the {what}. Choose with {_spelt(flag)} NAME."
            )

    def columns(self) -> Columns:
        options = self.options
        kinds: dict[Role, Literal["labels", "numbers", "keys", "text"]] = {
            "truth": "numbers" if options.has_values else "text" if options.as_text else "labels",
            "ids": "keys",
            "models": "keys",
            "groups": "keys",
            "clusters": "keys",
            "weights": "numbers",
        }
        kinds["predictions"] = "numbers" if options.has_scores else kinds["truth"]
        wants = {role: Want(found, kinds[role]) for role, found in self.taken.items()}
        self.refuse_several(self.taken.get("weights", []), "weights", "weight_column")
        spare = [i for i in self.free if self.sheet.is_plain(i)]
        return Columns(self.sheet, wants, options, self.index_only, spare)

    def _drop(self, columns: Sequence[int]) -> None:
        if columns is self.free or sorted(columns) == list(self.free[: len(columns)]):
            self.free = self.free[len(columns) :]  # A range stays one.
        else:
            used = set(columns)
            self.free = [i for i in self.free if i not in used]

    def _take_one(self, role: Role, columns: list[int], flag: str) -> None:
        self.refuse_several(columns, role, flag)
        self.take(role, columns)


_EXAMPLES_FLAGS: list[tuple[Role, str]] = [
    ("ids", "id_column"),
    ("weights", "weight_column"),
    ("groups", "by"),
    ("clusters", "cluster_column"),
]


def _find_predictions(picker: _Picker, is_wide: bool) -> Sequence[int]:
    """In a wide table, every model's. Otherwise those that together make one prediction."""
    sheet, wants_scores = picker.sheet, picker.options.has_scores
    is_list = sheet.depth if is_wide else None
    by_class = [] if is_wide else picker.where(names.class_scored_by)
    if wants_scores:
        named = picker.find(names.SCORE, is_list)
        if len(by_class) > 1 and not (named and sheet.depth(named[0])):
            return by_class
        named = named or picker.find(names.PREDICTION, is_list)
    else:
        named = picker.find(names.PREDICTION, is_list) or picker.find(names.SCORE, sheet.depth)
    picker.refuse_several(named, "predictions", "prediction_column")
    if named or len(by_class) > 1:
        return named or by_class

    if not picker.free:
        raise DumpError(
            f"{sheet.name} has no column left for predictions, among {listed(sheet.names)}. Name "
            "one with --prediction-column NAME."
        )
    lists = sorted(sheet.depths.keys() & picker.free) if sheet.depths else []
    if len(lists) == 1:
        unsure = set(filter(sheet.is_plain, picker.free)) - set(picker.where(names.seems_no_model))
        if unsure:
            raise DumpError(
                f"In {sheet.name}, the predictions could be the lists in "
                f"{sheet.column_name(lists[0])}, or in "
                f"{listed([sheet.names[i] for i in sorted(unsure)])}. Name theirs with "
                "--prediction-column NAME."
            )
        return lists
    if len(picker.free) > 1 or is_wide:
        for i in picker.where(names.seems_no_model):
            raise stray_column(sheet, i, "its name suggests something else")
    if lists and len(lists) < len(picker.free):
        scalar = next(i for i in picker.free if not sheet.depth(i))
        raise stray_column(sheet, scalar, "the others hold lists")
    return picker.free


def stray_column(sheet: Sheet, column: int, reason: str) -> DumpError:
    name = quoted(sheet.names[column])
    use = f", use it with --weight-column {name}" if "weight" in name.lower() else ""
    return DumpError(
        f"In {sheet.name}, {sheet.column_name(column)} would count as a model, but {reason}. "
        f"Leave it out with --drop-column {name}{use}, {_PICK_MODELS}."
    )


def _matches(sheet: Sheet, pattern: str) -> list[int]:
    """By name, else in any case, else as a glob."""
    folded = pattern.casefold()
    tests: list[Callable[[str], bool]] = [
        pattern.__eq__,
        lambda name: name.casefold() == folded,
        lambda name: fnmatchcase(name.casefold(), folded),
    ]
    found = ([i for i, name in enumerate(sheet.names) if test(name)] for test in tests)
    return next(filter(None, found), [])


def _no_such_column(sheet: Sheet, pattern: str, flag: str) -> DumpError:
    has = f"Its columns are {listed(sheet.names, 20)}"
    if not sheet.has_header:
        has = f"It has no header, so its columns go by their numbers, 1 to {len(sheet.names):,}"
    elif pattern.isdecimal():
        has = f"If its first row is data, pass --no-header. {has}"
    return DumpError(
        f"{sheet.name} has no column {quoted(pattern)}. {has}: pass one as {_spelt(flag)} NAME."
    )


def no_truth(
    sheet: Sheet, other_way: str = ", or give the truth's own file with --truth FILE"
) -> DumpError:
    if sheet.has_header:
        return DumpError(
            f"{sheet.name} has no truth column, such as 'y_true' or 'label', among "
            f"{listed(sheet.names)}. Name it with --truth-column NAME{other_way}."
        )
    if len(sheet.names) == 1:
        return DumpError(f"{sheet.name} has no truth. Give the truth's own file with --truth FILE.")
    return DumpError(
        f"{sheet.name} has no header, so nothing marks a truth column. Give its number, as in "
        f"--truth-column 1{other_way}."
    )


def _spelt(flag: str) -> str:
    return "--" + flag.replace("_", "-")
