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
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, cast

from localbench import wording
from localbench.backends.protocol import Reply, Request
from localbench.errors import LocalbenchError
from localbench.events import Emit
from localbench.models.model import Model

HEADER_SIZE = 8


def frame(message: object) -> bytes:
    data = pickle.dumps(message)
    return len(data).to_bytes(HEADER_SIZE) + data


class ProcessBackend:
    def __init__(self, model: Model, emit: Emit, process: asyncio.subprocess.Process, log: Any):
        assert process.stdin
        assert process.stdout
        self._model, self._emit, self._process, self._log = model, emit, process, log
        self._requests, self._replies = process.stdin, process.stdout
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._death: LocalbenchError | None = None
        self._requests.write(frame(model))
        self._listener = asyncio.create_task(self._listen())

    @classmethod
    async def spawn(cls, model: Model, emit: Emit) -> Self:
        log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "localbench.backends.worker"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            # Ctrl-C then reaches the parent alone, which ends the child.
            start_new_session=True,
        )
        return cls(model, emit, process, log)

    async def check(self, labels: Sequence[str]) -> None:
        await self._call("check", labels)

    async def load(self) -> Mapping[str, str]:
        return cast(Mapping[str, str], await self._call("load"))

    async def generate(self, request: Request) -> Reply:
        return cast(Reply, await self._call("generate", request))

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        return cast(Reply, await self._call("label_probabilities", request, labels))

    async def close(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._listener
        self._requests.close()
        self._log.close()

    async def _call(self, method: str, *arguments: object) -> object:
        if self._death:
            raise self._death
        number = next(self._numbers)
        self._waiting[number] = outcome = asyncio.get_running_loop().create_future()
        self._requests.write(frame((number, method, arguments)))
        return await outcome

    async def _listen(self) -> None:
        with suppress(asyncio.IncompleteReadError):
            while True:
                length = int.from_bytes(await self._replies.readexactly(HEADER_SIZE))
                number, value = pickle.loads(await self._replies.readexactly(length))
                if number is None:
                    self._emit(value)
                else:
                    self._settle(number, value)
        self._death = self._explain_exit(await self._process.wait())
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
        self._log.seek(0)
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        if status < 0 and -status == signal.SIGKILL:
            cause = (
                "was killed, most likely for want of memory. Lower --parallel, or use "
                "--set dtype=bfloat16 or --set quantization=nf4"
            )
        else:
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            cause = f"crashed ({how}): {wording.one_line(last_line) or 'it left no message'}"
        return LocalbenchError(
            f"The process of {self._model.name} {cause}. Finished work is stored, and running "
            "again continues from it."
        )
