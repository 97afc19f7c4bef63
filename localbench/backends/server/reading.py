"""Having llama-server or vLLM's server score the tokens of a given answer.

Each reports only its likeliest tokens at a position, so the divergence is a lower bound.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from localbench.backends.calls import wire
from localbench.backends.logprobs import TokenLogprobs, from_likeliest
from localbench.backends.protocol import Message
from localbench.backends.server.address import Address
from localbench.backends.server.discovery import root
from localbench.backends.server.transport import Transport
from localbench.errors import NoProbabilitiesError, TurnError
from localbench.files import digest

# The logprobs of the likeliest tokens at one position, by token id.
Likeliest = dict[int, float]

_TEMPLATE_FIELDS = ("tools", "chat_template_kwargs")
# The most that vLLM allows by default.
_VLLM_WIDTH = 20
_LLAMA_WIDTH = 128


class Reader(ABC):
    def __init__(self, transport: Transport, address: Address) -> None:
        self._transport, self._address = transport, address

    async def token_logprobs(
        self,
        messages: Sequence[Message],
        fields: Mapping[str, Any],
        answer: str,
        wanted: int | TokenLogprobs,
    ) -> TokenLogprobs:
        """`fields` are those of a chat request, of which some change the prompt."""
        chat = {name: fields[name] for name in _TEMPLATE_FIELDS if fields.get(name)}
        chat["messages"] = wire.listed(messages, arguments_as_text=True)
        try:
            prompt, tokens = await self._tokenize(chat, answer)
            if isinstance(wanted, TokenLogprobs):
                tokens = _as_the_base_split(tokens, list(wanted.tokens))
            places = await self._read(prompt, tokens)
            totals = [math.fsum(map(math.exp, top.values())) for top in places]
            # vLLM can be started so that it reports logits instead.
            if len(places) != len(tokens) or not tokens or not all(0 < x < 1.01 for x in totals):
                raise ValueError
            return replace(from_likeliest(tokens, places, wanted), prompt=digest(prompt))
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            raise TurnError("its server did not give the logprobs of every token") from None

    @abstractmethod
    async def _tokenize(self, chat: Mapping[str, Any], answer: str) -> tuple[list[int], list[int]]:
        """The tokens of the prompt, as the server's own template writes it, and of the answer."""

    @abstractmethod
    async def _read(self, prompt: list[int], tokens: list[int]) -> list[Likeliest]: ...

    async def _post(self, path: str, **body: Any) -> Any:
        url = f"{root(self._address)}/{path}"
        return await self._transport.call(url, {"model": self._address.served_name, **body})


class VllmReader(Reader):
    async def _tokenize(self, chat: Mapping[str, Any], answer: str) -> tuple[list[int], list[int]]:
        prompt = await self._post("tokenize", **chat)
        text = await self._post("tokenize", prompt=answer, add_special_tokens=False)
        return prompt["tokens"], text["tokens"]

    async def _read(self, prompt: list[int], tokens: list[int]) -> list[Likeliest]:
        found = await self._post(
            "v1/completions", prompt=prompt + tokens, max_tokens=1, prompt_logprobs=_VLLM_WIDTH
        )
        places = found["choices"][0]["prompt_logprobs"][len(prompt) :]
        return [{int(token): float(x["logprob"]) for token, x in top.items()} for top in places]


class LlamaServerReader(Reader):
    """It has no logprobs for a prompt, so it is asked for the next token after each prefix.

    Its cache holds the prefix. A grammar could force the whole answer in one request, but a grammar
    of token ids can crash the server.
    """

    async def _tokenize(self, chat: Mapping[str, Any], answer: str) -> tuple[list[int], list[int]]:
        rendered = (await self._post("apply-template", **chat))["prompt"]
        prompt = await self._post("tokenize", content=rendered, add_special=True)
        text = await self._post("tokenize", content=answer, parse_special=False)
        return prompt["tokens"], text["tokens"]

    async def _read(self, prompt: list[int], tokens: list[int]) -> list[Likeliest]:
        # It gives no logprobs with a token that ends inside a character, so it is made to write
        # a letter. The logprobs are taken before that bias applies.
        letter = (await self._post("tokenize", content="a"))["tokens"][-1]
        places = []
        for length in range(len(tokens)):
            found = await self._post(
                "completion",
                prompt=prompt + tokens[:length],
                n_predict=1,
                n_probs=_LLAMA_WIDTH,
                post_sampling_probs=False,
                logit_bias=[[letter, 1000]],
                temperature=0,
                cache_prompt=True,
            )
            top = found["completion_probabilities"][0]["top_logprobs"]
            places.append({x["id"]: float(x["logprob"]) for x in top})
        return places


def _as_the_base_split(own: list[int], base: list[int]) -> list[int]:
    """A server may put a space before a text, which changes how its first word is split."""
    if own != base and not (len(base) > 4 and own[2 - len(base) :] == base[2:]):
        raise NoProbabilitiesError("its tokenizer is not the base's")
    return base
