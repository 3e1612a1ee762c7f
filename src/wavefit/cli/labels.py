"""What a model file remembers of its table, and how that table's columns are fed to the model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import store
from ..checks import Array
from ..plot.variables import KINDS, Variable, as_variables
from .console import Summary
from .figures import save_plot

if TYPE_CHECKING:
    from .files import Column, Table


@dataclass(frozen=True)
class Labels:
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    named: bool = True  # whether the names came from a header
    missing: tuple[str, ...] = ()  # the codes for a gap
    timed: bool = False  # whether a system's record had a column of time

    @staticmethod
    def of(table: Table, inputs: Sequence[Column], outputs: Sequence[Column], timed: bool = False) -> Labels:
        sides = [tuple(column.variable for column in side) for side in (inputs, outputs)]
        return Labels(sides[0], sides[1], any(table.names), tuple(table.reading.missing or ()), timed)

    def encode(self, raw: Array) -> Array:
        """The model's inputs, from one column for each variable. Text becomes columns of 0 and 1."""
        if all(variable.kind != "text" for variable in self.inputs):
            return raw
        parts = []
        for variable, column in zip(self.inputs, raw.T[..., None], strict=True):
            marks = np.where(np.isnan(column), np.nan, column == _marked(variable))
            parts.append(marks if variable.kind == "text" else column)
        return np.hstack(parts)

    def encoding(self, model: Any) -> Callable[[Array], Array]:
        """The model as a function of one column for each variable."""
        return lambda raw: model(self.encode(raw))

    @property
    def owners(self) -> Array:
        """For each of the model's inputs, the variable that it comes from."""
        widths = [len(_marked(variable)) if variable.kind == "text" else 1 for variable in self.inputs]
        return np.repeat(np.arange(len(widths)), widths)

    def encoded_names(self) -> list[str]:
        return [
            f"{v.name}={v.categories[k]}" if v.kind == "text" else v.name
            for v in self.inputs
            for k in (_marked(v) if v.kind == "text" else [0])
        ]

    def output_columns(self, stem: str) -> list[str]:
        """The names under which to write something that each output has."""
        return [f"{stem}_{output.name}" for output in self.outputs] if len(self.outputs) > 1 else [stem]


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a command that learns has made."""

    model: Any
    labels: Labels
    summary: Summary
    draw: Callable[[], Any]

    def finish(self, output: Path | None, plot: Path | None) -> Summary:
        """Write what was asked for. The model goes last, so that a failure leaves the old one."""
        if plot:
            save_plot(self.draw(), plot)
        if output:
            store.save(self.model, output, {"columns": asdict(self.labels)})
        self.summary.wrote(output, plot)
        return self.summary


def _marked(variable: Variable) -> Array:
    """The categories that get a column. Of two, one says it all."""
    count = len(variable.categories)
    return np.arange(count == 2, count)


def read_model(path: Path) -> tuple[Any, Labels]:
    """A saved model and its labels. One that was saved from Python takes its columns by position."""
    model, saved = store.read(path)
    if not (isinstance(saved, dict) and "columns" in saved):
        inputs = as_variables(None, getattr(model, "n_inputs", 0), "x", "inputs")
        outputs = as_variables(None, getattr(model, "n_outputs", None) or _n_outputs(model), "y", "outputs")
        return model, Labels(tuple(inputs), tuple(outputs), named=False)
    try:
        saved = saved["columns"]
        inputs, outputs = (_variables(saved[side]) for side in ("inputs", "outputs"))
        codes = tuple(map(str, saved["missing"]))
        labels = Labels(tuple(inputs), tuple(outputs), bool(saved["named"]), codes, bool(saved["timed"]))
        if len(labels.owners) == model.n_inputs and all(v.kind in KINDS for v in inputs + outputs):
            return model, labels
    except (TypeError, LookupError, AttributeError):
        pass
    raise ValueError(f"The column names in {path} do not fit its model. Fit it again.")


def _variables(saved: Sequence[dict[str, Any]]) -> list[Variable]:
    return [Variable(str(one["name"]), one["kind"], tuple(map(str, one["categories"]))) for one in saved]


def _n_outputs(model: Any) -> int:
    return model.summary().get("n_outputs", 1) if hasattr(model, "summary") else 1
