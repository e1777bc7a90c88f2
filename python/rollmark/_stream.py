import json
import os
from collections.abc import Callable, Generator, Iterator
from typing import Any

from rollmark._data import Path
from rollmark._errors import UsageError
from rollmark._trajectory import Trajectory, trajectory_of
from rollmark._work import Work

Lines = Generator[bytes, None, dict[str, Any]]


class Trajectories(Iterator[Trajectory]):
    """The rows of one call, in input order. The work runs a little ahead of the reader.

    Closing it, or dropping it, cancels what is left.
    """

    def __init__(
        self,
        lines: Lines,
        release: Callable[[], object],
        policy_version: int | None = None,
        summary: dict[str, Any] | None = None,
    ) -> None:
        self._lines = lines
        self._release = release
        self._policy_version = policy_version
        self._summary = summary

    @property
    def summary(self) -> dict[str, Any]:
        """The figures of summary.json or, after scoring, `rows`, `failed` and `mean_reward`."""
        if self._summary is None:
            raise UsageError("The summary comes after the last row. Read them all first.")
        return self._summary

    def __next__(self) -> Trajectory:
        try:
            line = next(self._lines)
        except BaseException as end:
            if isinstance(end, StopIteration) and end.value is not None:
                self._summary = end.value
            self.close()
            raise
        return trajectory_of(json.loads(line), self._policy_version)

    def close(self) -> None:
        """Cancels the work that is left."""
        self._lines.close()
        self._release()


def lines_of_work(work: Work) -> Lines:
    while (part := work.next_part()) is not None:
        yield from part.splitlines()
    return work.summary()


def read_folder(
    folder: Path,
    summary: dict[str, Any],
    policy_version: int | None = None,
    release: Callable[[], object] = lambda: None,
) -> Trajectories:
    path = os.path.abspath(os.path.join(folder, "rollouts.jsonl"))

    def lines() -> Lines:
        with open(path, "rb") as file:
            yield from file
        return summary

    return Trajectories(lines(), release, policy_version, summary)


async def collect(work: Work, policy_version: int | None = None) -> list[Trajectory]:
    rows = []
    while (part := await work.next_part_async()) is not None:
        rows += [trajectory_of(json.loads(line), policy_version) for line in part.splitlines()]
    work.summary()
    return rows
