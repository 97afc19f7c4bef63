"""Computing the logits at every token of a given text."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from localbench.backends.hf.memory import input_device
from localbench.backends.hf.packed import ARCHITECTURES
from localbench.backends.rows import shared_length

# The most tokens in one pass, and the most whose logits it gives. Each of those takes a megabyte.
_CHUNK, _OUTPUTS = 1024, 256


class Reader:
    """Keeps the last text in the model's cache, since a conversation's next turn starts with it."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._accepted = inspect.signature(network.forward).parameters
        self._cache_name = "cache" if "cache" in self._accepted else "past_key_values"
        self._cache: Any = None
        self._held: list[int] = []
        self.in_chunks = self._can_continue()
        # The tokens that went through the network for the last text.
        self.computed = 0

    def _forget(self) -> None:
        self._cache, self._held = None, []

    @torch.inference_mode()
    def logits(self, tokens: list[int], first: int) -> Iterator[NDArray[np.float32]]:
        """The logits that follow each of `tokens[first:]`, in chunks."""
        start = self._rewind(min(shared_length(self._held, tokens), first))
        # A pass that fails leaves the cache half written, so it is kept only at the end.
        cache, self.computed = self._cache, len(tokens) - start
        self._forget()
        while start < len(tokens):
            end = len(tokens)
            if self.in_chunks:
                end = min(end, start + _CHUNK, max(start, first) + _OUTPUTS)
            wanted = end - max(start, first)
            optional = {"logits_to_keep": max(1, wanted), self._cache_name: cache}
            output = self._network(
                input_ids=torch.tensor([tokens[start:end]], device=input_device(self._network)),
                use_cache=self.in_chunks,
                **{name: value for name, value in optional.items() if name in self._accepted},
            )
            cache, start = getattr(output, self._cache_name) if self.in_chunks else None, end
            for chunk in output.logits[0, -wanted:].split(_OUTPUTS) if wanted > 0 else ():
                yield chunk.float().cpu().numpy()
        if self.in_chunks:
            self._cache, self._held = cache, tokens

    def _rewind(self, length: int) -> int:
        """Returns how many tokens the cache still holds."""
        if not (surplus := len(self._held) - length):
            return length
        if length and all(self._holds_every_token(layer) for layer in self._cache.layers):
            self._cache.crop(-surplus)
            return length
        self._forget()
        return 0

    def _holds_every_token(self, layer: Any) -> bool:
        if type(layer) is DynamicSlidingWindowLayer:
            return len(self._held) < int(layer.sliding_window)
        return type(layer) is DynamicLayer

    def _can_continue(self) -> bool:
        """Many recurrent layers ignore their state when they are given several tokens at once."""
        network = self._network
        is_built_in = type(network).__module__.startswith("transformers.models.")
        if not is_built_in or self._cache_name not in self._accepted:
            return False
        if network.config.model_type in ARCHITECTURES:
            return True
        kinds = {type(layer) for layer in DynamicCache(config=network.config).layers}
        is_stateful = getattr(network, "_is_stateful", False)
        return not is_stateful and kinds <= {DynamicLayer, DynamicSlidingWindowLayer}
