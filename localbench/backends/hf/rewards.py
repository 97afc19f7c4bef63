"""A reward model on transformers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import torch

from localbench.backends.hf import environment, loading
from localbench.backends.hf.backend import TransformersBackend
from localbench.backends.hf.memory import input_device
from localbench.backends.protocol import Request, Setup
from localbench.backends.rewards import RewardBackend
from localbench.backends.rows import Row
from localbench.backends.stepping import Stepper
from localbench.errors import TurnError
from localbench.events import Tokens
from localbench.models import hardware

# The most tokens in a batch, with its padding, and the share of them that may be padding.
_BATCH_TOKENS = 8192
_MOST_PADDING = 0.2


class TransformersRewards(RewardBackend, TransformersBackend):
    async def load(self, expected: Sequence[Request]) -> Setup:
        context = min(self.context_for(expected), self.vocabulary.context)
        self._classifier = loading.load_network(
            self._model, self._config, len(self.tokenizer), self._emit, context
        )
        self._batch_tokens = _BATCH_TOKENS
        self._rewards: dict[Row, float] = {}
        self._stepper = Stepper(self._score_a_batch, gathers=True)
        versions = (f"{x} {hardware.installed_version(x)}" for x in environment.PACKAGES)
        return {
            "versions": ", ".join(versions),
            "device": environment.choose_device(self._model.options),
            "hardware": str(hardware.detect()),
            "template": self.template.source,
        }

    async def classify(self, request: Request, tokens: list[int]) -> float:
        # A row keeps room for one token of a reply, which a reward model does not write.
        vocabulary = replace(self.vocabulary, context=len(tokens) + 1)
        await self._run(row := Row(request, tokens, vocabulary))
        return self._rewards.pop(row)

    def _score_a_batch(self, rows: list[Row]) -> None:
        batch = _batch(rows, self._batch_tokens)
        try:
            rewards = self._forward([row.tokens for row in batch])
        except (torch.OutOfMemoryError, MemoryError):
            if len(batch) == 1:
                batch[0].fail(TurnError("out of memory with this conversation alone"))
            else:
                self._batch_tokens = sum(len(row.tokens) for row in batch) // 2
            return
        for row, reward in zip(batch, rewards, strict=True):
            self._rewards[row], row.done = reward, True
        self._emit(Tokens(read=sum(len(row.tokens) for row in batch), written=0))

    @torch.inference_mode()
    def _forward(self, batch: list[list[int]]) -> list[float]:
        network, width = self._classifier, max(map(len, batch))
        # The network finds each row's end by this token, so any will do that ends none of them.
        ends = {tokens[-1] for tokens in batch}
        padding = next(token for token in count() if token not in ends)
        network.config.pad_token_id = network.config.get_text_config().pad_token_id = padding
        device = input_device(network)
        inputs = torch.tensor([x + [padding] * (width - len(x)) for x in batch], device=device)
        mask = torch.tensor([[1] * len(x) + [0] * (width - len(x)) for x in batch], device=device)
        logits = network(input_ids=inputs, attention_mask=mask, use_cache=False).logits
        return list(logits[:, 0].float().tolist())


def _batch(rows: list[Row], most_tokens: int) -> list[Row]:
    """The oldest row, with those of the others that are nearly as long."""
    oldest, *others = rows
    batch = [oldest]
    for row in sorted(others, key=lambda row: abs(len(row.tokens) - len(oldest.tokens))):
        lengths = [len(x.tokens) for x in (*batch, row)]
        size = len(lengths) * max(lengths)
        if size > most_tokens or sum(lengths) < (1 - _MOST_PADDING) * size:
            break
        batch.append(row)
    return batch
