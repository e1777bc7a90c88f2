"""`run` and `score` over the workers of a Ray cluster. It needs the extra rollmark[ray]."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

from rollmark import _options
from rollmark._commands import started
from rollmark._data import Data
from rollmark._errors import UsageError
from rollmark._stream import Lines, Trajectories, lines_of_work, read_folder
from rollmark._work import Work
from rollmark.integrations._ray_workers import Workers
from rollmark.integrations._shared import LazySession, has_verifier, score_all, trainer_options

__all__ = ["Scorer", "run", "score"]


def run(
    data: Data | None = None,
    *,
    workers: int = 2,
    address: str | None = None,
    resources: Mapping[str, Any] | None = None,
    patience: float = 120,
    **options: Any,
) -> Trajectories:
    """As `Runner.run`, with each problem on one of the `workers`. Returns once all are done.

    This process reads the data and writes the folder `out`. `resources` are the Ray options of
    each actor, and `patience` is the seconds to wait while the cluster has no room for any.
    """
    settings = _options.merged(options)
    if "model" not in settings:
        raise UsageError("`model` is missing. Give a hub name, or a folder that every machine has.")
    scratch = None if settings.get("out") else tempfile.TemporaryDirectory(prefix="rollmark-")
    if scratch:
        settings["out"] = scratch.name
    cluster = Cluster(workers, address, resources, patience)
    with cluster.working("run", data, settings) as work:
        summary = work.wait().summary()
    return read_folder(settings["out"], summary, 0, scratch.cleanup if scratch else lambda: None)


def score(
    data: Data | None = None,
    *,
    workers: int = 2,
    address: str | None = None,
    resources: Mapping[str, Any] | None = None,
    patience: float = 120,
    **options: Any,
) -> Trajectories:
    """As `Runner.score`, with batches of rows on the `workers`. The keywords are those of `run`."""
    cluster = Cluster(workers, address, resources, patience)
    settings = _options.merged(options)

    def lines() -> Lines:
        with cluster.working("score", data, settings) as work:
            return (yield from lines_of_work(work))

    return Trajectories(lines(), lambda: None)


class Cluster:
    def __init__(
        self,
        workers: int,
        address: str | None,
        resources: Mapping[str, Any] | None,
        patience: float,
    ) -> None:
        try:
            import ray
        except ModuleNotFoundError:
            raise UsageError("Ray is not installed. Run: pip install 'rollmark[ray]'") from None
        if not isinstance(workers, int) or not 1 <= workers <= 1024:
            raise UsageError(f"workers is {workers!r}. Give a number from 1 to 1024.")
        if not ray.is_initialized():
            ray.init(address=address)
        nodes = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
        cores = [int(count) for count in nodes if count > 0]
        # Ray does not say where cores are free, but some node has at least the mean.
        free = int(ray.available_resources().get("CPU", 0)) // max(workers, len(cores))
        self._threads = max(min(threads_for_each(cores, workers), free), 1)
        self._workers = workers
        self._resources = resources or {}
        self._patience = patience

    @contextlib.contextmanager
    def working(self, command: str, data: Data | None, options: dict[str, Any]) -> Iterator[Work]:
        threads = options.get("threads") or int(self._resources.get("num_cpus", self._threads)) or 1
        theirs = {key: value for key, value in options.items() if key not in ("data", "out")}
        workers = Workers(
            self._workers,
            {"num_cpus": threads, **self._resources},
            self._patience,
            {**theirs, "threads": threads},
            writes=command == "run",
        )
        try:
            with started(command, data, options, (self._workers, workers.ask)) as work:
                yield work
        except Exception:
            if workers.failure is None:
                raise
            raise workers.failure from None
        finally:
            workers.close()


def threads_for_each(cores_of_nodes: list[int], workers: int) -> int:
    """The most with which all workers still fit."""
    counts = range(max(cores_of_nodes, default=1), 1, -1)
    return next((n for n in counts if sum(cores // n for cores in cores_of_nodes) >= workers), 1)


class Scorer:
    """A stage for Ray Data's `map_batches`, which adds `reward`, `scores` and any `correct`.

    It takes a Runner's options. `scores` is JSON text, so that all batches have one schema.
    """

    def __init__(self, **options: Any) -> None:
        settings = {**trainer_options(options), "shard": "0/1"}
        self._session = LazySession(settings, writes=False)

    def __call__(self, batch: Any) -> Any:
        import pyarrow as pa

        table = (
            pa.Table.from_pylist(rows_in(batch)) if isinstance(batch, Mapping) else pa.table(batch)
        )
        scored = score_all(self._session.get(), table)
        added = {
            "reward": pa.array([row.reward for row in scored], pa.float64()),
            "scores": pa.array([json.dumps(row.scores) for row in scored], pa.string()),
        }
        if any(map(has_verifier, scored)):
            added["correct"] = pa.array([row.get("correct") for row in scored], pa.bool_())
        names = list(table.column_names)
        for index, name in enumerate(table.column_names):
            while name in added and names[index] in table.column_names:
                names[index] = f"input_{names[index]}"
        return pa.Table.from_arrays([*table.columns, *added.values()], [*names, *added])


def rows_in(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
    ]
