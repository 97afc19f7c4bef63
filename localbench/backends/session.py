"""One use of a model: it is checked, loaded, and freed when the `async with` block ends."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

from localbench import __version__, wording
from localbench.backends.cost import Cost
from localbench.backends.crashes import Fallback, NativeCrashError
from localbench.backends.footprint import Footprint
from localbench.backends.logprobs import TokenLogprobs
from localbench.backends.process import ProcessBackend
from localbench.backends.protocol import Backend, Probe, Request, Setup
from localbench.backends.registry import find_engine
from localbench.errors import NoProbabilitiesError
from localbench.events import Emit, Event, Notice
from localbench.files import digest, recall, remember
from localbench.models.model import Model
from localbench.models.weights import quantization_method


class FallbackWarning(Notice):
    """Shown once by a process, however many models it loads, here or on Ray workers."""


_shown: set[FallbackWarning] = set()


def _without_repeats(emit: Emit, event: Event) -> None:
    if isinstance(event, FallbackWarning):
        if event in _shown:
            return
        _shown.add(event)
    emit(event)


class Session:
    def __init__(self, model: Model, emit: Emit) -> None:
        self.model = model
        self.copies = 1
        # What it takes to repeat this model's results. Known once it has loaded.
        self.setup: Mapping[str, object] = {}
        # Whether other models use its process too, whose RAM and loading time are then not its own.
        self.shares_process = False
        self._emit: Emit = partial(_without_repeats, emit)
        self._load_seconds = 0.0
        self._backend: Backend | None = None
        self._fallback: Fallback | None = None
        self._fell_back = False
        # Requests that may come later in the session, for which `load` also makes room.
        self.expected: list[Request] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._backend:
            await self._backend.close()

    async def prepare(self, labels: Sequence[str] = ()) -> Backend:
        """Check the model, and download or build its weights, but leave them on disk."""
        model = self.model
        self._backend = self._backend or await self._create_backend()
        await self._backend.check(labels)
        if lacking := [checkpoint for checkpoint in model.checkpoints if checkpoint.missing()]:
            from localbench.models.hub import download

            for checkpoint in lacking:
                await _in_background(partial(download, checkpoint, self._emit))
            await self._backend.check(labels)
        if build := getattr(find_engine(model.spec.engine), "prepare_weights", None):
            await _in_background(partial(build, model, self._emit))
        return self._backend

    async def load(self, expected: Sequence[Request]) -> Backend:
        model = self.model
        if not self.setup:
            await self.prepare()
            if model.local:
                self._emit(Notice(f"Loading {model.name}"))
            saved = model.checkpoints and quantization_method(model.checkpoints[0])
            self.setup = {
                "localbench": __version__,
                "engine": model.spec.engine,
                "description": model.description,
                **model.identity,
                **({"quantization": saved} if saved else {}),
                **await self._load_or_fall_back([*expected, *self.expected]),
            }
        assert self._backend
        return self._backend

    async def measure(self) -> Cost:
        """The loaded model's memory, and its speed for one user. Call it before any request."""
        model = self.model
        disk = self.setup.get("disk_size")
        downloaded = [checkpoint.weights_size() for checkpoint in model.checkpoints]
        cost = Cost(
            hardware=str(self.setup.get("hardware") or "") or None,
            disk=disk if isinstance(disk, int) else sum(downloaded) or None,
            load_seconds=self._load_seconds if model.pinned and not self.shares_process else None,
            bits_per_weight=cast(float | None, self.setup.get("bits_per_weight")),
            fallback_share=cast(float | None, self.setup.get("fallback_share")),
        )
        probe = None
        # Somebody else's server may charge for the calls, so it is probed only when asked.
        wanted = model.pinned if model.options.probe is None else model.options.probe
        with self.footprint() as memory:
            try:
                if wanted and (method := getattr(self._backend, "probe", None)):
                    probe = await method()
            except Exception as error:
                # The answers do not need it. If the engine is broken, the first request says so.
                reason = wording.one_line(error) or type(error).__name__
                self._emit(Notice(f"The speed of {model.name} was not measured: {reason}."))
        if not isinstance(probe, Probe):
            return cost
        ram = memory.peak - probe.reserved_ram if memory.peak else probe.ram
        return replace(
            cost,
            ram=None if self.shares_process else max(0, ram or 0) or None,
            gpu_memory=max(0, probe.gpu_memory or 0) or None,
            partly_on_cpu=probe.partly_on_cpu,
            busy=memory.busy and (probe.partly_on_cpu or not probe.gpu_memory),
            probe_prompt_tokens=probe.prompt_tokens,
            first_token_seconds=probe.first_token_seconds,
            tokens_per_second=probe.tokens_per_second,
        )

    async def token_logprobs(
        self, request: Request, answer: str, wanted: int | TokenLogprobs
    ) -> TokenLogprobs:
        """The model must be loaded."""
        if not (found := await cast(Any, self._backend).token_logprobs(request, answer, wanted)):
            raise NoProbabilitiesError(
                "its engine does not give the probabilities of a given answer"
            )
        return cast(TokenLogprobs, found)

    async def call(self, method: str, *arguments: object) -> Any:
        """Call an optional method of the prepared backend. One that it lacks gives None."""
        if isinstance(self._backend, ProcessBackend):
            return await self._backend.call(method, *arguments)
        found = getattr(self._backend, method, None)
        return await found(*arguments) if found else None

    def footprint(self) -> Footprint:
        return Footprint(self._backend.pid if isinstance(self._backend, ProcessBackend) else None)

    async def _create_backend(self) -> Backend:
        model, engine = self.model, find_engine(self.model.spec.engine)
        if not model.local:
            return engine.create(model, self._emit)
        self._fallback = engine.fallback(model) if hasattr(engine, "fallback") else None
        if self._fallback and (self._fell_back or recall("hardware", digest(self._fallback.key))):
            model, self._fell_back = self._fallback.model, True
        return await ProcessBackend.spawn(model, self._emit)

    async def _load_or_fall_back(self, expected: Sequence[Request]) -> Setup:
        """After a native crash, load the engine's fallback, and remember it if that works."""
        assert self._backend
        started = time.monotonic()
        try:
            setup = await self._backend.load(expected)
        except NativeCrashError:
            if self._fell_back or not self._fallback:
                raise
            await self._backend.close()
            self._backend, self._fell_back = None, True
            await self.prepare()
            return await self._load_or_fall_back(expected)
        self._load_seconds = time.monotonic() - started
        if self._fell_back and self._fallback:
            remember("hardware", digest(self._fallback.key), True)
            self._emit(FallbackWarning(self._fallback.warning, warning=True))
        return setup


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
