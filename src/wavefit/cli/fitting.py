"""The work of ``wavefit fit``: choose the columns, call the engine, and say what came of it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

import wavefit as wf

from ..checks import Array
from ..plot.variables import Variable, as_variables
from ..scattered.intake import MOST_INPUTS
from . import choosing, files, validation, wording
from .console import Summary, counted
from .labels import Fitted, Labels
from .options import Reading

_FEWEST_ROWS = 5
_HALF_DAY = 43200


@dataclass(frozen=True)
class Recipe:
    """The flags that say how to fit."""

    method: Literal["auto", "grid", "constructive"]
    grid: dict[str, Any]  # keywords that only the grid engine takes
    sizes: dict[str, Any]  # and those of the constructive engine
    robust: bool
    holdout: float
    random_state: int
    workers: int | None

    def __post_init__(self) -> None:
        if self.flags_for("grid") and self.flags_for("constructive"):
            raise ValueError(
                f"{self.flags_for('grid')} is for the grid engine, and {self.flags_for('constructive')} for "
                "the constructive one. Leave one out."
            )

    def flags_for(self, engine: str) -> str:
        """The first of the user's flags that calls for this engine, or nothing."""
        flags = [f"--{name.replace('_', '-')}" for name in (self.grid if engine == "grid" else self.sizes)]
        return next(iter(flags), f"--method {engine}" * (self.method == engine))

    def on_grid(self, values: Array, coords: list[Array]) -> Any:
        return wf.fit_grid(values, coords, robust=self.robust, workers=self.workers, **self.grid)

    def regress(self, X: Array, y: Array, weights: Array | None) -> Any:
        y = y[:, 0] if y.shape[1] == 1 else y
        if self.grid:
            if X.shape[1] > 1 or weights is not None:
                raise ValueError(
                    f"{self.flags_for('grid')} is for grids: an array, or one input column without weights."
                )
            if "keep" in self.grid and not np.diff(X[:, 0]).all():
                raise ValueError("--keep needs one row for each x, and some x is repeated.")
            return self.on_grid(y, [X[:, 0]])
        warnings.filterwarnings("ignore", ".*have no target")  # the summary counts them
        fit: Any = wf.scattered.fit_table if self.sizes else partial(wf.fit, method=self.method)
        return fit(X, y, robust=self.robust, **self._search(weights))

    def classify(self, X: Array, y: Array, weights: Array | None, **sizes: Any) -> Any:
        if flag := self.flags_for("grid") or "--robust" * self.robust:
            raise ValueError(f"{flag} is for a target of numbers, not for classes.")
        return wf.scattered.fit_classifier(X, y, **self._search(weights) | sizes)

    def _search(self, weights: Array | None) -> dict[str, Any]:
        return self.sizes | {
            "sample_weight": weights,
            "random_state": self.random_state,
            "workers": self.workers,
        }


def fit_array(path: Path, reading: Reading, recipe: Recipe) -> Fitted:
    """The inputs are the places along each axis, in seconds for sound. Channels are outputs."""
    if recipe.flags_for("constructive"):
        raise ValueError("An array is fitted on its grid. To read a .npy file as a table, give --x and --y.")
    samples = files.read_array(path)
    ndim = len(samples.axes)
    values = np.moveaxis(files.with_gaps(samples, path, reading), samples.axes, range(ndim))
    values = values.reshape(*values.shape[:ndim], -1) if samples.channels else values
    coords = [np.arange(n) / (samples.rate or 1) for n in values.shape[:ndim]]
    model = recipe.on_grid(values, coords)

    names = ["time"] if samples.rate else ["row", "column"] if ndim == 2 else None
    inputs = as_variables(names, ndim, "x", "inputs")
    outputs = as_variables(None, int(np.prod(values.shape[ndim:])), "value", "outputs")
    summary, facts = wording.about_array(path, samples), wording.facts_of(model)
    wording.add_findings(summary, facts, "bridged")
    summary.add("Model", wording.model(facts), model=facts)

    def draw() -> Any:
        if ndim == 1:
            outliers = getattr(model, "outliers", ())
            return wf.plot.curve(model, coords[0], values, inputs=inputs, outputs=outputs, outliers=outliers)
        dense = model.nodes if isinstance(model, wf.grid.SparseGridFunction) else model
        return wf.plot.denoised(values, dense.values, axes=range(ndim))

    return Fitted(model, Labels(tuple(inputs), tuple(outputs), named=False), summary, draw)


def fit_table(
    path: Path,
    reading: Reading,
    recipe: Recipe,
    x: Sequence[str] | None,
    y: Sequence[str] | None,
    weight: str | None,
    classify: bool,
) -> Fitted:
    table = files.read_table(path, reading)
    weighed = table.find_all([weight] if weight else None)
    named = [index for index in table.find_all(x) if not table.is_clock_of_date(index) or len(x or ()) == 1]
    chosen = choosing.targets(table, y, named + weighed)
    targets = [table.column(index, "text" if classify else None) for index in chosen]
    inputs = [table.column(index) for index in named or choosing.other_inputs(table, chosen + weighed)]
    if not inputs:
        table.notes.append("With no other column to use, the input is the row number, from 0.")
        inputs = [files.Column(Variable("row"), np.arange(len(table), dtype=float))]
    _check_columns(table, inputs, targets)
    for column in inputs:
        if column.kind == "time" and (np.diff(column.values) < -_HALF_DAY).any():
            table.notes.append(f"{column.variable.name!r} is the time of day, and starts again at midnight.")

    summary = wording.about_table(table)
    wording.add_columns(summary, "Input" + "s" * (len(inputs) > 1), "inputs", inputs)
    wording.add_columns(summary, "Target" + "s" * (len(targets) > 1), "targets", targets)
    labels = Labels.of(table, inputs, targets)
    remedy = "Each label of a text counts as one. Choose among them with --x."
    files.paths.check_limit(path, len(labels.owners), MOST_INPUTS, "inputs", remedy)
    rows = _Rows.sorted(labels, inputs, targets, choosing.weights(table, weighed[0]) if weighed else None)
    fit = _classify if targets[0].kind == "text" else _regress
    model, draw = fit(rows, labels, recipe, table, summary)
    summary.note(table.notes)
    return Fitted(model, labels, summary, draw)


def _check_columns(table: files.Table, inputs: list[files.Column], targets: list[files.Column]) -> None:
    for column in inputs + targets:
        name, labels = column.variable.name, column.variable.categories
        if (count := len(table) - column.gaps) < _FEWEST_ROWS:
            raise ValueError(
                f"Column {name!r} has {counted(count, 'value')}, and a fit needs {_FEWEST_ROWS}."
            )
        if len(labels) > choosing.MOST_LABELS or len(labels) == count:
            raise ValueError(
                f"Column {name!r} holds {len(labels):,} different texts, such as {labels[0]!r}. They are not "
                f"numbers or dates, and too many for categories. {table.listing()}"
            )
    if not any(column.varies for column in inputs):
        raise ValueError(f"The input {inputs[0].variable.name!r} never varies. {table.listing()}")
    for column in targets:
        if column.kind == "date":
            raise ValueError(
                f"{column.variable.name!r} holds dates. Name the target with --y. {table.listing()}"
            )
        if column.kind == "text" and len(targets) > 1:
            raise ValueError(
                f"The target {column.variable.name!r} holds classes, so it must be the only --y."
            )


@dataclass(frozen=True, eq=False)
class _Rows:
    raw: Array  # a column for each input variable
    X: Array  # as the model takes them
    y: Array
    weights: Array | None
    origins: Array  # each row's place in the table

    @staticmethod
    def sorted(
        labels: Labels, inputs: list[files.Column], targets: list[files.Column], weights: Array | None
    ) -> _Rows:
        """In an order that does not depend on the file's, so that the model does not either."""
        raw, y = (np.column_stack([column.values for column in side]) for side in (inputs, targets))
        frame = pl.DataFrame(np.hstack([raw, y]), orient="row")
        order = frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()
        raw = raw[order]
        return _Rows(raw, labels.encode(raw), y[order], None if weights is None else weights[order], order)

    def some(self, rows: Array) -> tuple[Array, Array, Array | None]:
        return self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows]


def _usable(rows: _Rows, table: files.Table, summary: Summary) -> Array:
    """The rows that have a target and some input. The others are counted."""
    unlabelled, unplaced = np.isnan(rows.y).all(axis=1), np.isnan(rows.raw).all(axis=1)
    wording.add_rows(
        summary, "Gaps", table, rows.origins[unlabelled], "with no target, left out", "n_unlabelled"
    )
    wording.add_rows(
        summary, "Gaps", table, rows.origins[unplaced & ~unlabelled], "with no input, left out", "n_unplaced"
    )
    usable = np.flatnonzero(~unlabelled & ~unplaced)
    if len(usable) < _FEWEST_ROWS:
        raise ValueError(
            f"{counted(len(usable), 'row')} have both input and target, and a fit needs {_FEWEST_ROWS}."
        )
    return usable


def _regress(
    rows: _Rows, labels: Labels, recipe: Recipe, table: files.Table, summary: Summary
) -> tuple[Any, Callable[[], Any]]:
    usable = _usable(rows, table, summary)
    # Rows without a target go in too: on a grid, they say where the gaps are.
    placed = np.flatnonzero(~np.isnan(rows.raw).all(axis=1))
    X, y, weights = rows.some(placed)
    model = recipe.regress(X, y, weights)
    facts, outliers = model.summary(), placed[getattr(model, "outliers", [])]
    summary.add("Noise", wording.noise(facts))
    if recipe.robust:
        found = np.sort(rows.origins[outliers])
        wording.add_rows(summary, "Outliers", table, found, "set aside", "n_outliers")
        summary.add("Outliers", "" if len(found) else "none found", outlier_lines=table.line(found).tolist())
    _add_model(summary, model, labels)
    if parts := validation.split(rows.y, usable, recipe.holdout, recipe.random_state):
        train, test = parts[0], np.setdiff1d(parts[1], outliers)
        blind = recipe.regress(X, np.where(np.isin(placed, train)[:, None], y, np.nan), weights)
        validation.add_error(summary, blind, rows.X, rows.y, np.setdiff1d(train, outliers), test)

    def draw() -> Any:
        names: dict[str, Any] = {"inputs": labels.inputs, "outputs": labels.outputs}
        if len(labels.inputs) == 1 and labels.inputs[0].kind != "text":
            return wf.plot.curve(model, rows.X, rows.y, outliers=outliers, **names)
        is_map = len(labels.inputs) == 2 and all(variable.kind != "text" for variable in labels.inputs)
        plot = wf.plot.surface if is_map else wf.plot.effects
        aside = np.flatnonzero(np.isin(usable, outliers))
        return plot(labels.encoding(model), rows.raw[usable], rows.y[usable], outliers=aside, **names)

    return model, draw


def _classify(
    rows: _Rows, labels: Labels, recipe: Recipe, table: files.Table, summary: Summary
) -> tuple[Any, Callable[[], Any]]:
    usable = _usable(rows, table, summary)
    (target,) = labels.outputs
    classes = np.array(target.categories)[np.nan_to_num(rows.y[:, 0]).astype(int)]

    def learn(chosen: Array, **settings: Any) -> Any:
        X, _, weights = rows.some(chosen)
        return recipe.classify(X, classes[chosen], weights, **settings)

    model = learn(usable)
    _add_model(summary, model, labels)
    parts = validation.split(rows.y, usable, recipe.holdout, recipe.random_state)
    if parts and len(set(classes[parts[0]])) > 1:
        train, test = parts
        validation.add_accuracy(
            summary, learn(train), learn(train, n_wavelons=0), rows.X[test], classes[test]
        )

    def draw() -> Any:
        output = Variable(target.name, "text", model.classes)
        places = np.searchsorted(model.classes, classes[usable])
        return wf.plot.classes(labels.encoding(model), rows.raw[usable], places, output, inputs=labels.inputs)

    return model, draw


def _add_model(summary: Summary, model: Any, labels: Labels) -> None:
    facts = wording.facts_of(model)
    summary.add("Model", wording.model(facts), model=facts)
    if len(labels.inputs) > 1 and hasattr(model, "importances"):
        names = [variable.name for variable in labels.inputs]
        shares = np.bincount(labels.owners, model.importances)
        words = ", ".join(f"{names[i]} {shares[i]:.0%}" for i in np.argsort(-shares, kind="stable")[:8])
        summary.add("Importance", words, importances=dict(zip(names, shares.tolist(), strict=True)))
