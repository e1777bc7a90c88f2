"""Actors that each load the models once, and the choice among them."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rollmark._errors import Error
from rollmark._functions import log
from rollmark._session import Session

# A task that has been on so many lost workers is taken to be what ends them.
MOST_TRIES = 8
# The driver bounds the tasks in flight.
ANY_NUMBER = 8192


def losses() -> tuple[type[Exception], ...]:
    """The ways in which Ray says that a worker, or its answer, is gone."""
    from ray.exceptions import NodeDiedError, ObjectLostError, OutOfMemoryError, RayActorError

    return NodeDiedError, ObjectLostError, OutOfMemoryError, RayActorError


class Worker:
    """Returns its errors, which Ray would otherwise wrap."""

    async def load(self, options: Mapping[str, Any], writes: bool) -> Error | None:
        try:
            self._session = Session(options, writes)
            await self._session.load_async()
        except Error as error:
            return error
        return None

    async def answer(self, task: bytes) -> bytes | Error:
        try:
            work = self._session.track(self._session.native.answer(task))
            return (await work.wait_async()).result()
        except Error as error:
            return error

    async def is_placed(self) -> bool:
        return True


@dataclass
class Place:
    """One of the workers that were asked for. It has an actor while that is ready."""

    actor: Any = None
    tasks: int = 0
    starts: int = 0
    is_placed: bool = False


class Workers:
    """All of it but `close` runs on one event loop."""

    def __init__(
        self,
        count: int,
        resources: Mapping[str, Any],
        patience: float,
        options: Mapping[str, Any],
        writes: bool,
    ) -> None:
        import ray

        self._actor_class = ray.remote(Worker).options(max_concurrency=ANY_NUMBER, **resources)
        self._resources = resources
        self._patience = patience
        self._arguments = (options, writes)
        self._places = [Place() for _ in range(count)]
        self._actors: list[Any] = []
        self._starting: set[asyncio.Task[None]] = set()
        self._is_closed = False
        self.failure: BaseException | None = None

    async def ask(self, task: bytes) -> bytes:
        try:
            return await self._ask(task)
        except Exception as error:
            self.failure = self.failure or error
            raise

    def close(self) -> None:
        import ray

        self._is_closed = True
        while self._actors and ray.is_initialized():
            ray.kill(self._actors.pop())

    async def _ask(self, task: bytes) -> bytes:
        for _ in range(MOST_TRIES):
            place = await self._least_busy()
            actor = place.actor
            place.tasks += 1
            try:
                answer = await actor.answer.remote(task)
            except losses() as error:
                cause = error
                self._replace(place, actor)
                continue
            finally:
                place.tasks -= 1
            if isinstance(answer, Error):
                raise answer
            return bytes(answer)
        raise Error(f"One task was on {MOST_TRIES} workers that were lost. The last: {cause}")

    async def _least_busy(self) -> Place:
        for place in self._places:
            if place.starts == 0:
                self._start(place)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._patience
        while self.failure is None:
            ready = [place for place in self._places if place.actor]
            loading = [
                place.starts for place in self._places if place.is_placed and not place.actor
            ]
            # At the start all are waited for, or the first would get the whole of a small job.
            if ready and not (1 in loading and loop.time() < deadline):
                return min(ready, key=lambda place: place.tasks)
            if not loading and loop.time() > deadline:
                raise Error(
                    f"Ray has had no room for a worker with {self._resources} for "
                    f"{self._patience} s. Ask for less, free the cluster, or raise patience."
                )
            await asyncio.sleep(0.05)
        raise self.failure

    def _replace(self, place: Place, actor: Any) -> None:
        import ray

        if place.actor is not actor or self._is_closed:
            return
        log.warning("A Ray worker was lost. Its share is done again.")
        place.actor, place.is_placed = None, False
        # One that is only out of reach would keep its resources.
        ray.kill(actor)
        self._start(place)

    def _start(self, place: Place) -> None:
        place.starts += 1
        task = asyncio.ensure_future(self._load(place))
        self._starting.add(task)
        task.add_done_callback(self._starting.discard)

    async def _load(self, place: Place) -> None:
        for _ in range(MOST_TRIES):
            if self._is_closed:
                return
            try:
                actor = self._actor_class.remote()
                self._actors.append(actor)
                place.is_placed = await actor.is_placed.remote()
                if error := await actor.load.remote(*self._arguments):
                    raise error
                place.actor = actor
                return
            except losses() as error:
                place.is_placed = False
                cause = error
            except Exception as error:
                self.failure = self.failure or error
                return
        self.failure = Error(f"A worker was lost {MOST_TRIES} times as it started: {cause}")
