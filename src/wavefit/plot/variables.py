"""What the numbers in a column stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..checks import Array

KINDS = ("number", "date", "time", "text")
_DAY = 86400.0
_UNITS = (("year", 365.25 * _DAY), ("day", _DAY), ("hour", 3600.0), ("minute", 60.0))


@dataclass(frozen=True)
class Variable:
    """An input or output of a model. Wherever a plot takes one, a plain name will do for numbers.

    Attributes
    ----------
    kind
        ``"number"``; ``"date"`` for seconds since 1970; ``"time"`` for seconds; or ``"text"`` for places in
        ``categories``.
    """

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()

    def drawn(self, values: Array) -> Array:
        """The values as an axis takes them, with dates as dates."""
        return (values * 1e6).round().astype("datetime64[us]") if self.kind == "date" else values

    def rate_unit(self, span: float) -> tuple[str, float]:
        """The name and size of the step in which to state rates of change, for values that cover ``span``."""
        if self.kind not in ("date", "time"):
            return "", 1.0
        return next((unit for unit in _UNITS if span >= 3 * unit[1]), ("second", 1.0))


Names = Sequence[str | Variable] | None


def as_variables(names: Names, count: int, stem: str, argument: str) -> list[Variable]:
    if names is None:
        names = [stem] if count == 1 else [f"{stem}{i + 1}" for i in range(count)]
    if isinstance(names, str) or len(names) != count:
        raise ValueError(f"{argument} must be a list of {count} names, one for each column; got {names!r}.")
    return [name if isinstance(name, Variable) else Variable(str(name)) for name in names]
