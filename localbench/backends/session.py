"""A model's time in memory: checked, loaded, and gone when the block ends."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Self

from localbench import __version__
from localbench.backends.process import ProcessBackend
from localbench.backends.protocol import Backend
from localbench.backends.registry import find_engine
from localbench.events import Emit, Notice
from localbench.models.model import Model


class Session:
    def __init__(self, model: Model, emit: Emit) -> None:
        self.model = model
        # What it takes to repeat this model's results. Known once it has loaded.
        self.setup: Mapping[str, object] = {}
        self._emit = emit
        self._backend: Backend | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._backend:
            await self._backend.close()

    async def prepare(self, labels: Sequence[str] = ()) -> Backend:
        """Check the model and download its weights, but leave them on disk."""
        model = self.model
        if self._backend is None:
            self._backend = (
                await ProcessBackend.spawn(model, self._emit)
                if model.local
                else find_engine(model.spec.engine).create(model, self._emit)
            )
        await self._backend.check(labels)
        for checkpoint in model.checkpoints:
            if checkpoint.missing():
                from localbench.models.hub import download

                await _in_background(partial(download, checkpoint, self._emit))
        return self._backend

    async def load(self) -> Backend:
        model = self.model
        if model.local:
            self._emit(Notice(f"Loading {model.name}"))
        backend = await self.prepare()
        self.setup = {
            "localbench": __version__,
            "engine": model.spec.engine,
            "description": model.description,
            **model.identity,
            **await backend.load(),
        }
        return backend


async def _in_background(job: Callable[[], None]) -> None:
    """Unlike `asyncio.to_thread`, this does not make Ctrl-C wait for a download to end."""
    outcome: Future[None] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            job()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    await asyncio.wrap_future(outcome)
