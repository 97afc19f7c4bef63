"""A backend that runs in a process of its own, seen from the parent.

Exiting is the only dependable way to free a GPU's memory, and a crash in native code must not
take the run with it. Pickles travel over the child's stdin and stdout; see `worker`.
"""

import asyncio
import itertools
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self, cast

import localbench
from localbench import wording
from localbench.backends import crashes, logs, threads, worker
from localbench.backends.logprobs import TokenLogprobs
from localbench.backends.protocol import Probe, Reply, Request, Setup
from localbench.backends.watchdog import Watchdog
from localbench.backends.worker import ECHO, HEADER_SIZE, frame
from localbench.errors import EngineError, LocalbenchError
from localbench.events import Emit, Notice
from localbench.files import CACHE_VARIABLE, cache_folder, digest
from localbench.models.model import Model

_SECONDS_TO_CLOSE = 5
_SECONDS_TO_NOTICE_AN_EXIT = 0.5
_AGAIN = "Finished work is stored, and running again continues from it."


def environment_for(python: str | None) -> dict[str, str]:
    """Lets a child import this localbench. Another interpreter gets none of our other packages."""
    # Scripts add Path objects, which imports ignore.
    search_path = [entry for entry in sys.path if entry and isinstance(entry, str)]
    if python:
        package = Path(localbench.__file__).parent
        folder = cache_folder() / "imports" / digest(str(package))[:16]
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (folder / package.name).symlink_to(package)
        search_path = [str(folder.absolute())]
    return {
        **threads.environment(spin=True),
        "PYTHONPATH": os.pathsep.join(search_path),
        CACHE_VARIABLE: str(cache_folder().absolute()),
    }


class ProcessBackend:
    def __init__(
        self, model: Model, emit: Emit, process: asyncio.subprocess.Process, log: IO[bytes]
    ) -> None:
        assert process.stdin
        assert process.stdout
        self._model, self._emit, self._process, self._log = model, emit, process, log
        self._requests, self._replies = process.stdin, process.stdout
        self.pid = process.pid
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._death: LocalbenchError | None = None
        self._requests.write(frame(model))
        self._watchdog = Watchdog(self.pid, model.options.timeout)
        self._guards = [asyncio.create_task(x) for x in (self._watch(), self._notice_exit())]
        self._listener = asyncio.create_task(self._listen())

    @classmethod
    async def spawn(cls, model: Model, emit: Emit) -> Self:
        log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by `close`)
        process = await asyncio.create_subprocess_exec(
            *(model.python or sys.executable, "-P", "-m", worker.__name__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            env=environment_for(model.python),
            # Ctrl-C then reaches the parent alone, which ends the child and all that it started.
            start_new_session=True,
        )
        return cls(model, emit, process, log)

    async def check(self, labels: Sequence[str]) -> None:
        await self._call("check", labels)

    async def load(self, expected: Sequence[Request]) -> Setup:
        return cast(Setup, await self._call("load", expected))

    async def probe(self) -> Probe | None:
        return cast(Probe | None, await self._call("probe"))

    async def generate(self, request: Request) -> Reply:
        return cast(Reply, await self._call("generate", request))

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        return cast(Reply, await self._call("label_probabilities", request, labels))

    async def token_logprobs(
        self, request: Request, answer: str, wanted: int | TokenLogprobs
    ) -> TokenLogprobs | None:
        return cast(
            TokenLogprobs | None, await self._call("token_logprobs", request, answer, wanted)
        )

    async def call(self, method: str, *arguments: object) -> Any:
        """Call an optional method of the backend. One that it lacks gives None."""
        return await self._call(method, *arguments)

    async def run(self, function: Callable[[], object]) -> object:
        """Call a module's function in the engine's process, for the self-test."""
        return await self._call("run", function)

    async def switch(self, model: Model, emit: Emit) -> bool:
        """Hand the process to another model on the same base. False if the backend cannot."""
        self._model, self._emit = model, emit
        self._watchdog = Watchdog(self.pid, model.options.timeout)
        return bool(await self._call("switch", model))

    @property
    def is_alive(self) -> bool:
        return not self._death and self._process.returncode is None

    async def close(self) -> None:
        try:
            # Only an idle engine gets time to clean up: a busy one is being interrupted.
            if not self._waiting:
                with suppress(LocalbenchError, TimeoutError):
                    await asyncio.wait_for(self._call("close"), _SECONDS_TO_CLOSE)
        finally:
            self._kill()
        await self._listener
        self._requests.close()
        self._log.close()

    def _kill(self) -> None:
        # Once the process group has ended its id may be reused, so it is signalled no more.
        if not self._death:
            with suppress(ProcessLookupError, PermissionError):
                if hasattr(os, "killpg"):
                    os.killpg(self.pid, signal.SIGKILL)
                else:
                    self._process.kill()

    async def _call(self, method: str, *arguments: object) -> object:
        if self._death:
            raise self._death
        number = next(self._numbers)
        self._waiting[number] = outcome = asyncio.get_running_loop().create_future()
        self._requests.write(frame((number, method, arguments)))
        return await outcome

    async def _listen(self) -> None:
        try:
            while True:
                length = int.from_bytes(await self._replies.readexactly(HEADER_SIZE))
                number, value = pickle.loads(await self._replies.readexactly(length))
                self._watchdog.reset()
                if number is None:
                    self._emit(value)
                elif number == ECHO:
                    # Queued behind the tasks that earlier replies woke, so their requests go first.
                    asyncio.get_running_loop().call_soon(self._echo)
                elif number not in self._waiting:
                    continue  # the call has failed already, as after a hang
                elif isinstance(value, EngineError):
                    self._settle(number, LocalbenchError(self._explain("stopped", str(value))))
                else:
                    self._settle(number, value)
        except asyncio.IncompleteReadError:
            self._end(self._explain_exit(await self._process.wait()))
        except Exception as error:
            # The calls that are waiting must fail, or they would never return.
            reason = f"{type(error).__name__}: {wording.one_line(error)}"
            self._end(LocalbenchError(f"Lost touch with {self._model.name} ({reason}). {_AGAIN}"))
            await self._replies.read()
            await self._process.wait()

    def _echo(self) -> None:
        if not self._death:
            self._requests.write(frame((ECHO, "", ())))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(self._watchdog.interval)
            name, limit = self._model.name, self._model.options.timeout
            state = self._watchdog.check()
            if not self._waiting:
                self._watchdog.reset()
            elif state == "hung":
                self._end(
                    LocalbenchError(
                        f"The engine of {name} hung, and was ended: for {limit:g} s it did not "
                        f"answer, compute or read. {_AGAIN} If it was waiting for something "
                        f"slow, raise the timeout option.{self._keep_log()}"
                    )
                )
            elif state == "silent":
                text = (
                    f"{name} is busy, but has reported nothing for {wording.duration(2 * limit)}. "
                    "If it is stuck, press Ctrl-C and run again; finished work is stored."
                )
                self._emit(Notice(text, warning=True))

    async def _notice_exit(self) -> None:
        """An engine's forked helpers keep the pipe open, which would hide that it has crashed."""
        while self._process.returncode is None:
            await asyncio.sleep(_SECONDS_TO_NOTICE_AN_EXIT)
        self._kill()

    def _end(self, reason: LocalbenchError) -> None:
        self._kill()
        self._death = self._death or reason
        for guard in self._guards:
            guard.cancel()
        for number in list(self._waiting):
            self._settle(number, self._death)

    def _settle(self, number: int, value: object) -> None:
        outcome = self._waiting.pop(number)
        if outcome.cancelled():
            return
        if isinstance(value, Exception):
            outcome.set_exception(value)
        else:
            outcome.set_result(value)

    def _explain_exit(self, status: int) -> LocalbenchError:
        if status < 0 and -status == signal.SIGKILL:
            return LocalbenchError(
                f"The process of {self._model.name} was killed, most likely for want of memory. "
                f"Lower --parallel, or use a smaller or quantized model. {_AGAIN}"
            )
        event = f"crashed ({crashes.describe(status)})"
        if advice := crashes.advice(status):
            remedy = f"{advice} Finished work is stored."
            return crashes.NativeCrashError(self._explain(event, remedy))
        return LocalbenchError(self._explain(event, _AGAIN))

    def _explain(self, event: str, remedy: str) -> str:
        reason = logs.reason(self._read_log()) or "it left no message"
        return f"The engine of {self._model.name} {event}: {reason}. {remedy}{self._keep_log()}"

    def _read_log(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def _keep_log(self) -> str:
        return logs.keep(self._model.spec.engine, self._read_log())
