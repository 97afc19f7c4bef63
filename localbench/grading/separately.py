"""Choosing between two answers by grading each alone, so that their order cannot matter."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from localbench.backends.protocol import Backend, Reply, Request
from localbench.grading.scorer import Scorer
from localbench.grading.verdicts import Verdict, Winner
from localbench.suites.suite import Question, Suite


class Separately:
    """`single` must ask about any two answers to a turn in equally many messages."""

    def __init__(self, single: Scorer) -> None:
        self._single = single
        self.labels, self.fallback = single.labels, single.fallback
        self.uses_suite_prompts = single.uses_suite_prompts
        self._backend: Backend | None = None
        self._grades: dict[Request, tuple[Reply, Verdict]] = {}
        self._locks: dict[Request, asyncio.Lock] = defaultdict(asyncio.Lock)

    def request(
        self, suite: Suite, question: Question, answers: Sequence[str], rival: Sequence[str]
    ) -> Request:
        """One request after the other, so that the pair's key covers both."""
        first, second = (self._single.request(suite, question, x, ()) for x in (answers, rival))
        return replace(first, messages=first.messages + second.messages)

    async def grade(
        self, backend: Backend, request: Request, planted: Collection[str]
    ) -> tuple[Reply, Verdict]:
        half = len(request.messages) // 2
        sides = (request.messages[:half], request.messages[half:])
        (a, first), (b, second) = [
            await self._grade_once(backend, replace(request, messages=x), planted) for x in sides
        ]
        reply = Reply(
            "\n\n".join(f"{name}: {x.text}" for name, x in (("A", a), ("B", b)) if x.text),
            prompt_tokens=(a.prompt_tokens or 0) + (b.prompt_tokens or 0),
            completion_tokens=0,
            cached_tokens=(a.cached_tokens or 0) + (b.cached_tokens or 0),
        )
        if first.score is None or second.score is None:
            return reply, Verdict(None, first.reason or second.reason)
        lead = first.score - second.score
        winner: Winner = "A" if lead > 0 else "B" if lead < 0 else "tie"
        return reply, Verdict(None, winner=winner)

    async def _grade_once(
        self, backend: Backend, request: Request, planted: Collection[str]
    ) -> tuple[Reply, Verdict]:
        """An answer is in both orders of every pair, and rounding must not grade it two ways."""
        if backend is not self._backend:
            self._backend = backend
            self._locks.clear()  # a lock belongs to one event loop
        async with self._locks[request]:
            if known := self._grades.get(request):
                return replace(known[0], cached_tokens=known[0].prompt_tokens), known[1]
            self._grades[request] = await self._single.grade(backend, request, planted)
            return self._grades[request]
