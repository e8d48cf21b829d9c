"""Cuts a problem into tasks, and joins their results."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import dask
import numpy as np
from dask.delayed import delayed
from dask.utils import parse_bytes

from bvd._accumulate import Accumulator
from bvd._choices import VALUE_LOSSES
from bvd._combine import combine
from bvd._dask import arrays, tasks
from bvd._inputs.cells import Cells, Stack
from bvd._inputs.classes import find_classes, takes_classes_from_cells
from bvd._inputs.costs import MAX_FUNCTION_CLASSES, CostMatrix, costs_over
from bvd._inputs.diagnosis import (
    SAMPLED_EXAMPLES,
    SAMPLED_MODELS,
    nothing_left,
    one_models_probabilities,
    spread,
)
from bvd._inputs.forms import prediction_form
from bvd._inputs.numbers import sum_tolerance
from bvd._inputs.options import check_options, check_threads
from bvd._inputs.shapes import arrange
from bvd._inputs.weights import all_zero, read_model_weight, unwrap_weights
from bvd._results import Decomposition, ExampleDecomposition, concatenate_examples
from bvd._solve import Measure

# Joined chunks are cut into at least so many blocks, if those keep so many bytes.
_FEWEST_BLOCKS, _LEAST_BYTES = 4, 16 << 20
# So many accumulators are merged by one task.
_FAN_IN = 4


class Blocks:
    """Stands in for `prepare` and its result, where the predictions are on Dask."""

    def __init__(
        self,
        y_true: Any,
        predictions: Any,
        *,
        model_axis: int | None,
        sample_weight: Any,
        model_weight: Any,
        per_example: bool = False,
        **options: Any,
    ) -> None:
        loss, threshold = options["loss"], options["threshold"]
        kind = check_options(loss, options["ties"], options["nan_policy"], options["from_logits"])
        omit, has_outputs = options["nan_policy"] == "omit", kind in VALUE_LOSSES
        y_true, truth = arrays.read_truth(y_true, omit, has_outputs)
        table = arrays.read_predictions(predictions)
        votes = self._votes = arrange(y_true, table, model_axis, omit, has_outputs, "predictions")

        self._truth: Any = truth.values
        self._sample_weight: Any = None
        if sample_weight is not None:
            column = arrays.keep_lazy(sample_weight, "sample_weight")
            cells = unwrap_weights(
                column, "sample_weight", votes.n_examples, votes.index, "examples"
            )
            self._sample_weight = cells.expanded().values
        self._model_weight = (
            None if model_weight is None else read_model_weight(model_weight, votes)
        )

        self._job = tasks.Job(
            truth_type=type(y_true),
            truth=replace(truth, values=np.empty(0), index=None),
            truth_labels=getattr(y_true, "labels", None),
            model_axis=int(votes.predictions.examples_first),
            options=options,
        )
        self._array = self._in_chunks(table.parts[0].values, per_example or kind == "absolute")

        form = "values"
        if not has_outputs:
            form = prediction_form(
                votes, kind, options["from_logits"], options["pos_label"], threshold
            )
            if takes_classes_from_cells(loss, y_true, options["labels"], form != "labels"):
                self._settle_classes(y_true, form != "labels")
        self._has_one_score = form in ("probabilities", "logits") and not votes.predictions.width
        self._may_be_one_model = (
            self._has_one_score
            and form == "probabilities"
            and model_axis is None
            and threshold is None
            and votes.predictions.examples_first
            and votes.n_models > 1
            and table.parts[0].holds_numbers()
        )

    def summarise(self, measure: Measure, n_threads: Any) -> Decomposition:
        if self._array.numblocks[self._job.model_axis] == 1:
            parts = self._solve_blocks(measure, n_threads, per_example=False)
        else:
            check_threads(n_threads)
            parts = self._accumulate_blocks()
        return self._combine(self._compute(parts, measure))

    def describe(self, measure: Measure, n_threads: Any) -> ExampleDecomposition:
        parts = self._compute(self._solve_blocks(measure, n_threads, per_example=True), measure)
        summary = self._combine([part.summary() for part in parts])
        return concatenate_examples(parts, summary, self._votes.index)

    def _in_chunks(self, array: Any, needs_all_models: bool) -> Any:
        """With whole rows of classes, and with all the models in a block where that is cheap."""
        axis, votes = self._job.model_axis, self._votes
        rows, models = (tuple(filter(None, array.chunks[i])) for i in (1 - axis, axis))
        if len(models) > 1:
            limit = parse_bytes(dask.config.get("array.chunk-size"))
            example_bytes = array.nbytes // votes.n_examples
            if needs_all_models or max(rows) * example_bytes <= limit:
                budget = min(limit, max(array.nbytes // _FEWEST_BLOCKS, _LEAST_BYTES))
                longest = max(1, budget // example_bytes)
                models = (votes.n_models,)
            else:
                # Rechunking would hold the whole matrix at once, so the models are accumulated.
                # With many classes an accumulator keeps a byte or two for each cell.
                longest = max(1, limit // votes.n_models)
            rows = tuple(min(longest, n - at) for n in rows for at in range(0, n, longest))
        chunks = (rows, models) if axis else (models, rows)
        return array.rechunk((*chunks, -1)[: array.ndim])

    def _by_rows(self) -> list[tuple[slice, Any, list[tuple[slice, Any]], Any]]:
        """Each run of examples with its truth, its blocks of models and its weights."""
        axis, chunks = self._job.model_axis, self._array.chunks
        lengths, models = chunks[1 - axis], arrays.to_slices(chunks[axis])
        grid = arrays.to_blocks(self._array).swapaxes(1, axis).reshape(len(lengths), -1)
        return list(
            zip(
                arrays.to_slices(lengths),
                arrays.to_row_blocks(self._truth, lengths),
                [list(zip(models, blocks, strict=True)) for blocks in grid],
                arrays.to_row_blocks(self._sample_weight, lengths),
                strict=True,
            )
        )

    def _settle_classes(self, y_true: Any, has_scores: bool) -> None:
        """Finds the classes of the whole, as a block may lack some of them."""
        job, width = self._job, self._votes.predictions.width
        loss, pos_label = job.options["loss"], job.options["pos_label"]
        limit = max(MAX_FUNCTION_CLASSES, width, len(getattr(loss, "costs", ())))
        find = _task(job.find_labels, limit)
        if callable(loss) and not has_scores:
            found = [find(r, t, *block) for r, t, blocks, _ in self._by_rows() for block in blocks]
        else:
            found = [find(rows, truth) for rows, truth, _, _ in self._by_rows()]
        present = np.fromiter(dict.fromkeys(chain(*_compute(found), [None])), object)

        votes = replace(
            self._votes,
            truth=Stack([Cells("The list of all the blocks' labels", present)], omit=True),
            predictions=Stack([], width=width),
        )
        order: Any = "decides ties" if job.options["ties"] == "lowest" else "shown"
        classes = find_classes(
            votes, y_true, loss, None, has_scores and not width, pos_label, order
        )
        assert classes is not None
        if callable(loss):  # So that it is called once for each pair, and not in every block.
            loss = CostMatrix(costs_over(loss, classes.labels), classes.labels)
        self._job = replace(job, options=job.options | {"labels": classes, "loss": loss})

    def _solve_blocks(self, measure: Measure, n_threads: Any, per_example: bool) -> list[Any]:
        # Dask already runs a task on each core.
        n_threads = 1 if n_threads is None else check_threads(n_threads)
        solve = _task(self._job.solve, measure, n_threads, per_example)
        return [
            solve(rows, truth, block, weights, self._model_weight)
            for rows, truth, [(_, block)], weights in self._by_rows()
        ]

    def _accumulate_blocks(self) -> list[Any]:
        accumulate, merge = _task(self._job.accumulate), _task(tasks.merge)
        model_weight, parts = self._model_weight, []
        for rows, truth, blocks, weights in self._by_rows():
            level = [
                accumulate(
                    rows,
                    j,
                    truth,
                    block,
                    weights,
                    None if model_weight is None else model_weight[j],
                )
                for j, block in blocks
            ]
            while len(level) > 1:
                level = [merge(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
            parts.append(_task(Accumulator._summarise)(level[0]))
        return parts

    def _compute(self, parts: list[Any], measure: Measure) -> list[Any]:
        """In the same pass, makes the checks of one probability per cell that no block can."""
        if not self._has_one_score:
            return _compute(parts)
        sums_to_one = None
        if self._may_be_one_model:
            tolerance = sum_tolerance([Cells("predictions", self._array)])
            sums_to_one = (abs(self._array.sum(axis=1, dtype=np.float64) - 1) <= tolerance).all()
        extras = map(arrays.to_one_block, [sums_to_one, *self._sample()])
        is_one_model, truth, block, weights, *parts = _compute([*extras, *parts])
        if is_one_model:
            raise one_models_probabilities("predictions")
        sample = self._job.prepare(slice(0, None), truth, block, weights, None)
        sample.solve_piece(measure, 1)
        sample.warn_if_reversed()
        return parts

    def _sample(self) -> list[Any]:
        """The truth, the predictions and the weights that `warn_if_reversed` would look at."""
        axis, weights = self._job.model_axis, self._model_weight
        rows = spread(self._votes.n_examples, SAMPLED_EXAMPLES)
        models = np.arange(self._votes.n_models) if weights is None else np.flatnonzero(weights)
        block = arrays.da.take(self._array, rows, axis=1 - axis)
        block = arrays.da.take(block, models[spread(len(models), SAMPLED_MODELS)], axis=axis)
        sample_weight = None if self._sample_weight is None else self._sample_weight[rows]
        return [self._truth[rows], block, sample_weight]

    def _combine(self, parts: list[Decomposition]) -> Decomposition:
        if not any(part.total_weight for part in parts):
            n_kept = sum(part.n_examples for part in parts)
            if n_kept == self._votes.n_examples:
                raise all_zero("sample_weight", "examples")
            raise nothing_left(n_kept, "predictions")
        return combine(parts)


def _task(function: Any, *arguments: Any) -> Any:
    """Dask takes a dataclass apart to look for collections, but not inside a partial."""
    return delayed(partial(function, *arguments), pure=False)


def _compute(results: list[Any]) -> list[Any]:
    return list(delayed(results, pure=False).compute())
