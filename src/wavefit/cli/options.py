"""Flags that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

Data = Annotated[Path, Argument(metavar="DATA", help="The file to read; - is a table on standard input.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Output = Annotated[Path, Option("-o", "--output", metavar="OUT", help="The file to write.")]
TableOutput = Annotated[
    Path | None, Option("-o", "--output", metavar="OUT", help="Write this table, not CSV on standard output.")
]
ModelOutput = Annotated[Path | None, Option("-o", "--output", metavar="MODEL", help="Save the model here.")]
Plot = Annotated[Path | None, Option(metavar="PNG", help="Draw the result in this .png, .svg or .pdf.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Inputs = Annotated[
    list[str] | None, Option("--x", metavar="COL", help="An input column, by name or position. Repeatable.")
]
Targets = Annotated[
    list[str] | None, Option("--y", metavar="COL", help="A measured column, by name or position. Repeatable.")
]
Drivers = Annotated[
    list[str] | None, Option("--u", metavar="COL", help="A column that drives the system. Repeatable.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="A column with each row's weight.")]
Time = Annotated[
    str | None,
    Option("--x", metavar="COL", help="The column of time or position. Default: found, or else row order."),
]
Noise = Annotated[
    Literal["auto", "white", "colored", "varying", "poisson"] | None,
    Option(help="The kind of noise. Default: found."),
]
Sigma = Annotated[
    float | None, Option(min=0, metavar="S", help="The noise's standard deviation. Default: found.")
]
Effort = Annotated[Literal["full", "fast"] | None, Option(help="fast is one cheap layer. Default: full.")]
Wavelons = Annotated[
    int | None, Option(min=0, metavar="N", help="Wavelons in a network; 0 is linear. Default: found.")
]
Networks = Annotated[int | None, Option(min=1, metavar="N", help="Networks in the swarm. Default: found.")]
Robust = Annotated[bool, Option("--robust", help="Find spikes and outliers, and set them aside.")]
RandomState = Annotated[int, Option(min=0, metavar="SEED", help="Seeds the random choices.")]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="Threads to use. Default: every core.")]


@dataclasses.dataclass(frozen=True)
class Reading:
    """What the user says about a file, where the file does not say it itself."""

    missing: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="A code for a gap, such as -9999. Repeatable; none for no more."),
    ] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Option(help="How to read 01/02/03.")] = None
    header: Annotated[
        int | None, Option(min=0, metavar="LINE", help="The line that names the columns; 0 for none.")
    ] = None
    separator: Annotated[
        Literal[",", ";", "|", "tab", "space"] | None, Option(metavar="MARK", help="One of , ; | tab space.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For text other than UTF-8, UTF-16 and Windows-1252.")
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of a workbook. Default: the first with data.")
    ] = None

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"--encoding {self.encoding} is unknown. Try cp1251, shift_jis or gbk."
            ) from None

    def with_codes(self, codes: Sequence[str]) -> "Reading":
        """The same, and these codes for a gap too."""
        return dataclasses.replace(self, missing=[*(self.missing or ()), *codes])


def given(**flags: Any) -> dict[str, Any]:
    """The flags that the user set, so that the others keep the defaults of the Python function."""
    return {name: value for name, value in flags.items() if value not in (None, "auto")}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of `Reading` as a flag, and hand them to the command as its ``reading``."""
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    shared = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(Reading).parameters.values()]

    @functools.wraps(command)
    def gathered(**flags: Any) -> None:
        reading = Reading(**{p.name: flags.pop(p.name) for p in shared})
        command(reading=reading, **flags)

    gathered.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    gathered.__annotations__ = {p.name: p.annotation for p in own + shared}
    return gathered
