import asyncio
import functools
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from rollmark._data import Data
from rollmark._errors import UsageError
from rollmark._pytorch import exported
from rollmark._session import Session
from rollmark._stream import Trajectories, collect, lines_of_work, read_folder
from rollmark._trajectory import Trajectory
from rollmark._work import Work, turn

NamedTensors = Mapping[str, Any] | Iterable[tuple[str, Any]]

# What torch.compile, DDP, FSDP and activation checkpointing put into a parameter's name.
WRAPPERS = {"_orig_mod", "module", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}


def without_wrappers(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in WRAPPERS)


class Runner:
    """Keeps models loaded, to roll out and to score. Any thread may call it.

    The keywords are the options of `rollmark run`, with `_` for `-`; `config` names a TOML file of
    them. `reward`, `guide`, `tool` and `logits_processor` also take functions. Without a `model`,
    it only scores.
    """

    def __init__(self, model: Any = None, **options: Any) -> None:
        self._start({"model": model, **options})
        self._session.load()

    @classmethod
    async def open_async(cls, model: Any = None, **options: Any) -> "Runner":
        """Makes a Runner while the event loop goes on."""
        runner = cls.__new__(cls)
        runner._start({"model": model, **options})
        await runner._session.load_async()
        return runner

    def run(self, data: Data | None = None, **options: Any) -> Trajectories:
        """Rolls the problems out, and gives `n` scored trajectories for each.

        The options of sampling and of data, such as `seed`, may change for this call. With `out`,
        it fills, resumes or grows that run folder, and returns once the folder is finished.
        """
        work = self._session.run(data, options)
        version = version_in(work.next_part(), work)
        if out := self._out(options):
            return read_folder(out, work.wait().summary(), version)
        return self._stream(work, version)

    async def run_async(self, data: Data | None = None, **options: Any) -> list[Trajectory]:
        """As `run`. Cancelling the task cancels the work."""
        async with turn():
            work = await asyncio.to_thread(self._session.run, data, options)
            version = version_in(await work.next_part_async(), work)
            if out := self._out(options):
                stored = read_folder(out, (await work.wait_async()).summary(), version)
                return await asyncio.to_thread(list, stored)
            return await collect(work, version)

    def score(self, data: Data | None = None, **options: Any) -> Trajectories:
        """Scores rows that have responses, and gives each with `reward` and `scores`.

        With `out`, it writes that run folder, with advantages, and returns once it is finished.
        """
        work = self._session.score(data, options)
        if out := options.get("out"):
            return read_folder(out, work.wait().summary())
        return self._stream(work, None)

    async def score_async(self, data: Data | None = None, **options: Any) -> list[Trajectory]:
        """As `score`. Cancelling the task cancels the work."""
        async with turn():
            work = await asyncio.to_thread(self._session.score, data, options)
            if out := options.get("out"):
                stored = read_folder(out, (await work.wait_async()).summary())
                return await asyncio.to_thread(list, stored)
            return await collect(work)

    def update_weights(self, tensors: NamedTensors) -> int:
        """Gives the policy new weights and an empty cache, and returns the new `policy_version`.

        It takes `model.named_parameters()`, a state dict, or the part of one that differs from the
        saved model. Runs that have started keep their weights, and so do rewards.
        """
        return int(self._start_update(tensors).wait().result())

    async def update_weights_async(self, tensors: NamedTensors) -> int:
        """As `update_weights`. The tensors must not change until it returns."""
        return int((await self._start_update(tensors).wait_async()).result())

    def release_cache(self) -> None:
        """Empties the KV cache of each model. On a GPU, its memory then serves PyTorch again.

        Call it before a trainer's step. The next call takes a cache from what is free then.
        """
        self._session.release_caches()

    @property
    def policy_version(self) -> int:
        """The number of weight updates so far."""
        return self._session.native.policy_version()

    def close(self) -> None:
        """Cancels what is under way, and frees the models."""
        self._finalizer()

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> "Runner":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.close)

    def __reduce__(self) -> Any:
        raise TypeError("A Runner cannot be pickled. Send its options, and make one there.")

    def _start(self, options: Mapping[str, Any]) -> None:
        self._session = Session(options)
        self._finalizer = weakref.finalize(self, self._session.close)

    def _out(self, options: Mapping[str, Any]) -> Any:
        if options.get("dry_run", self._session.options.get("dry_run")):
            return None
        return self._session.options.get("out") if options.get("out") is None else options["out"]

    def _start_update(self, tensors: NamedTensors) -> Work:
        if not isinstance(tensors, Iterable):
            raise UsageError("Give the tensors with their names, as model.named_parameters() does.")
        named = list(tensors.items() if isinstance(tensors, Mapping) else tensors)
        names = [without_wrappers(name) for name, _ in named]
        values = exported(named, to_gpu=self._session.native.gpu() >= 0)
        return self._session.track(self._session.native.update_weights(names, values))

    def _stream(self, work: Work, version: int | None) -> Trajectories:
        # Through this method, the stream keeps the Runner from being collected, and so closed.
        return Trajectories(lines_of_work(work), functools.partial(self._stop, work), version)

    def _stop(self, work: Work) -> None:
        work.stop()


def version_in(first_part: bytes | None, work: Work) -> int:
    """A run that ends without naming its policy's version has failed, and raises here."""
    return int(work.result() if first_part is None else first_part)
