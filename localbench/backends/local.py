"""The base of the backends that take tokens: transformers, llama.cpp and vLLM."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from localbench.backends.answer_logprobs import AnswerLogprobs, lay_out
from localbench.backends.calls import replies, wire
from localbench.backends.logprobs import TokenLogprobs
from localbench.backends.probe import Timing, time_one_user
from localbench.backends.prompt_format import PromptFormat, read_format
from localbench.backends.protocol import Message, Probe, Reply, Request
from localbench.backends.reading import TextReader, after_prompt
from localbench.backends.reasoning import left_open, set_apart
from localbench.backends.rows import Row, Vocabulary
from localbench.errors import NoProbabilitiesError, RejectedError, TurnError

# An answer can have more tokens when it is tokenized again than when it was generated.
_CONTEXT_MARGIN = 1.1


class LocalBackend(TextReader):
    @abstractmethod
    async def finish(self, row: Row) -> None:
        """Generate until the row is done."""

    async def close(self) -> None:
        """Usually nothing is needed: the model's process ends, which frees everything."""

    def vocabulary_for(self, context: int) -> Vocabulary:
        """An engine whose `vocabulary` needs the loaded model gives it here without loading."""
        return replace(self.vocabulary, context=context)

    async def prompt_format(self) -> PromptFormat:
        return read_format(self.template, self.vocabulary_for(context=0))

    async def token_logprobs(
        self, request: Request, answer: str, wanted: int | TokenLogprobs
    ) -> TokenLogprobs:
        """`wanted` is how many tokens to keep at each position, or the base model's logprobs."""
        prompt, vocabulary = self.prompt_tokens(request), self.vocabulary
        tokens = vocabulary.encode(answer)
        if isinstance(wanted, TokenLogprobs):
            # Two engines can split a text differently with one vocabulary. Use the base's split.
            base_tokens = list(wanted.tokens)
            if base_tokens != tokens and not self._same_text(base_tokens, tokens):
                raise NoProbabilitiesError("its tokenizer is not the base's")
            tokens = base_tokens
        if error := Row(request, prompt + tokens[:-1], vocabulary).error:
            raise error
        return await after_prompt(prompt, self.read(prompt, tokens, wanted))

    async def answer_logprobs(self, request: Request, answer: str | Message) -> AnswerLogprobs:
        """How likely the model is to give this answer, laid out as it would be for training."""
        layout = lay_out(self.template, request, answer, self._vocabulary_of(request).stop_tokens)
        scored = layout.text + layout.ending
        if error := Row(request, layout.prompt + scored[:-1], self.vocabulary).error:
            raise error
        try:
            return layout.with_logprobs(await self.read(layout.prompt, scored, layout.wanted()))
        except FloatingPointError:
            raise TurnError("the model's output is not a number") from None

    def _same_text(self, first: list[int], second: list[int]) -> bool:
        """Whether the tokens decode to the same text, apart from white space."""
        decode = self.vocabulary.decode
        return "".join(decode(first).split()) == "".join(decode(second).split())

    async def generate(self, request: Request) -> Reply:
        prompt, markers = self.template.prompt(request), self.template.markers
        opened = None if request.prefill else left_open(prompt, markers)
        tokens, vocabulary = self.template.tokenize(prompt), self._vocabulary_of(request)
        row = Row(request, tokens, vocabulary, reasoning=opened, markers=markers)
        await self._run(row)
        text = self.vocabulary.decode(row.written)
        if row.cut_off:
            text = text.rstrip("\ufffd")  # the limit fell inside a multi-byte character
        ignores_effort = request.reasoning_effort and not self.template.takes_effort
        reply = Reply(
            text=f"{opened.opening}\n{text}" if opened else text,
            cut_off=row.cut_off,
            prompt_tokens=row.prompt_length,
            completion_tokens=len(row.written),
            cached_tokens=row.cached,
            adaptations=("reasoning_effort left out",) if ignores_effort else (),
        )
        reply = set_apart(reply, request, (opened, *markers) if opened else markers)
        if not request.tools:
            return reply
        tools, schema = self.template.tools, self.template.published.schema
        return replies.from_model(reply, request, tools, schema, prompt, text)

    def _vocabulary_of(self, request: Request) -> Vocabulary:
        """A turn with calls may end in a token of its own, which the model's files leave out."""
        vocabulary = self.vocabulary
        after_calls = self.template.tools.after_calls if request.tools else ()
        tokens = [x[0] for x in map(vocabulary.encode, after_calls) if len(x) == 1]
        if not tokens or any(token in vocabulary.stop_tokens for token in tokens):
            return vocabulary
        return replace(vocabulary, stop_tokens={*vocabulary.stop_tokens, tokens[0]})

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        tokens = self.prompt_tokens(request)
        row = Row(request, tokens, self.vocabulary, labels=self.label_tokens(labels))
        await self._run(row)
        return Reply(
            text="",
            prompt_tokens=row.prompt_length,
            completion_tokens=0,
            cached_tokens=row.cached,
            probabilities=dict(zip(labels, row.probabilities, strict=True)),
        )

    async def probe(self) -> Probe:
        return await time_one_user(self._time)

    def prompt_tokens(self, request: Request) -> list[int]:
        return self.template.tokenize(self.template.prompt(request))

    def label_tokens(self, labels: Sequence[str]) -> list[int]:
        encoded = [self.template.continuation(label, after="[[") for label in labels]
        if any(len(tokens) != 1 for tokens in encoded):
            raise NoProbabilitiesError("its tokenizer has no single token for each rating")
        return [tokens[0] for tokens in encoded]

    def context_for(self, expected: Sequence[Request]) -> int:
        """A context that holds the longest of the requests, with its reply."""

        def length(request: Request) -> int:
            # Counted without the template, which may refuse one of the conversations.
            texts = [message.content for message in request.messages]
            prompt = sum(len(self.template.continuation(text)) + overhead for text in texts)
            if tool_text := wire.tool_text(request):
                # Templates add instructions to the tools, and some indent them.
                prompt += len(self.template.continuation(tool_text))
                with suppress(RejectedError):
                    prompt = max(prompt, len(self.prompt_tokens(request)))
            return prompt + request.max_tokens + (request.reasoning_budget or 0)

        overhead = self.template.overhead()
        return int(_CONTEXT_MARGIN * max(map(length, expected), default=0)) + 64

    async def _time(self, request: Request) -> Timing:
        without_stops = replace(self.vocabulary, stop_tokens=())
        row = Row(request, self.prompt_tokens(request), without_stops)
        started = time.perf_counter()
        await self._run(row)
        first, last = row.first_token_at, row.last_token_at
        read = row.prompt_length - (row.cached or 0)
        return Timing(read, first - started, len(row.written) - 1, last - first)

    async def _run(self, row: Row) -> None:
        if not row.done:
            await self.finish(row)
        if row.error:
            raise row.error
