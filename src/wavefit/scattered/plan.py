"""What a user has fixed about a swarm, and how its members are run."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

from .._threads import count_workers, map_jobs, tracked
from ..checks import as_count
from ..mothers import get
from .candidates import Style

#: One member of a pair looks for local features along the axes, and the other for ridges across them.
STYLES = (
    Style(("bump",) * 5 + ("step",) * 5 + ("cosine",), (0.8, 0.1, 0.1, 0.0), (0.04, 0.36, 0.45, 0.15)),
    Style(
        ("bump", "bump", "step", "step", "cosine", "cosine", "ramp"),
        (0.4, 0.4, 0.08, 0.12),
        (0.03, 0.62, 0.3, 0.05),
    ),
)

Size = int | Literal["auto"]


@dataclass(frozen=True)
class Plan:
    """What the user has fixed. None leaves a size to the data."""

    n_wavelons: int | None = None
    n_networks: int | None = None
    styles: Sequence[Style] = STYLES
    seed: int = 0
    workers: int | None = None

    @classmethod
    def of(
        cls,
        n_wavelons: Size,
        n_networks: Size,
        mothers: Sequence[str] | None,
        seed: int | None,
        workers: int | None,
    ) -> Self:
        """The plan for a public function's arguments, which are checked."""
        names = (mothers,) if isinstance(mothers, str) else tuple(() if mothers is None else mothers)
        if mothers is not None and not [get(name) for name in names]:
            raise ValueError("mothers is empty. Name at least one, or pass None for the default.")
        return cls(
            None if n_wavelons == "auto" else as_count(n_wavelons, 'n_wavelons, unless "auto",', 0),
            None if n_networks == "auto" else as_count(n_networks, 'n_networks, unless "auto",'),
            [replace(style, mothers=names or style.mothers) for style in STYLES],
            secrets.randbits(32) if seed is None else as_count(seed, "random_state, unless None,", 0),
            None if workers is None else count_workers(workers),
        )

    @property
    def mothers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for style in self.styles for name in style.mothers))

    def run(self, work: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], label: str) -> list[Any]:
        """``work(*job)`` for each job: on threads, or on whatever backend joblib has been given."""
        if isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend):  # which polls, and slowly
            return map_jobs(lambda job: work(*job), jobs, self.workers, label)
        calls = [delayed(work)(*job) for job in jobs]
        return list(
            tracked(
                Parallel(self.workers or -1, prefer="threads", return_as="generator")(calls),
                len(calls),
                label,
            )
        )
