"""All that a command says: its summary, its progress and its remarks."""

import io
import json
import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from .. import _threads


@dataclass
class Summary:
    """What a command found, as lines of plain words and as facts for ``--json``."""

    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    def add(self, topic: str, words: str, **facts: Any) -> None:
        """One line, left out if there are no words, and the facts behind it."""
        if words:
            self.lines.append(f"{topic:<11}{words}")
        self.facts |= facts

    def note(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.add("Note", note, notes=[*self.facts.get("notes", ()), note])

    def wrote(self, *paths: Path | None) -> None:
        written = [path for path in paths if path]
        sizes = (f"{path} ({size(path.stat().st_size)})" if path.is_file() else str(path) for path in written)
        self.add("Wrote", ", ".join(sizes), wrote=list(map(str, written)))

    def show(self, as_json: bool, *, aside: bool = False) -> None:
        """Print the summary, to standard error if the result itself has taken standard output."""
        facts = json.loads(json.dumps(self.facts), parse_constant=lambda _: None)  # JSON has no NaN
        lines = json.dumps(facts, indent=2).splitlines() if as_json else self.lines
        _print(lines, sys.stderr if aside else sys.stdout)


def remark(words: str) -> None:
    _print([f"wavefit: {' '.join(words.split())}"], sys.stderr)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def rounded(number: float, digits: int = 3) -> str:
    """To so many digits, and without an exponent where that reads more easily."""
    return f"{float(f'{number:.{digits}g}'):.9g}"


def size(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)


def _print(lines: Iterable[str], stream: TextIO) -> None:
    """Text from a file may hold a terminal's control codes, or letters that the terminal lacks."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    for line in lines:
        print(
            "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line), file=stream
        )


@contextmanager
def attended() -> Iterator[None]:
    """While a command runs: show its progress, say that it compiles, and keep warnings to one line each."""
    from numba.core import event

    class Compiling(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                remark("compiling for this machine, which happens only once ...")

        def on_end(self, _: object) -> None:
            pass

    with (
        warnings.catch_warnings(),
        event.install_listener("numba:compile", Compiling()),
        _progress() as report,
    ):
        warnings.showwarning = lambda message, *_, **__: remark(f"warning: {message}")
        # Libraries log what the readers go on to report themselves.
        quiet = logging.NullHandler()
        logging.root.addHandler(quiet)
        token = _threads.listener.set(report)
        try:
            yield
        finally:
            _threads.listener.reset(token)
            logging.root.removeHandler(quiet)


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    tasks = {}

    def report(label: str, done: int, total: int) -> None:
        if label not in tasks:
            bars.start()
            tasks[label] = bars.add_task(label)
        bars.update(tasks[label], completed=done, total=total)
        if done == total:
            bars.remove_task(tasks.pop(label))
        if not tasks:
            bars.stop()

    try:
        yield report
    finally:
        if tasks:
            bars.stop()
