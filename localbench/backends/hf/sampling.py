"""Choosing each row's next token, by that row's own sampling and random numbers."""

from collections.abc import Sequence

import torch

from localbench.backends.rows import Row


def next_tokens(rows: Sequence[Row], logits: torch.Tensor) -> list[int]:
    chosen = logits.argmax(dim=-1)
    for index, row in enumerate(rows):
        sampling = row.request.sampling
        if sampling.temperature:
            chosen[index] = _draw(row, _penalized(row, logits[index]) / sampling.temperature)
        elif sampling.repetition_penalty != 1 or sampling.presence_penalty:
            chosen[index] = _penalized(row, logits[index]).argmax()
    return chosen.tolist()


def _penalized(row: Row, logits: torch.Tensor) -> torch.Tensor:
    """Repetition counts the prompt too, as in transformers; presence does not, as at OpenAI."""
    sampling = row.request.sampling
    if (penalty := sampling.repetition_penalty or 1) != 1:
        seen = torch.tensor(row.tokens, device=logits.device)
        scores = logits[seen]
        logits = logits.scatter(
            0, seen, torch.where(scores < 0, scores * penalty, scores / penalty)
        )
    if sampling.presence_penalty and row.written:
        seen = torch.tensor(row.written, device=logits.device)
        logits = logits.scatter(0, seen, logits[seen] - sampling.presence_penalty)
    return logits


def _draw(row: Row, logits: torch.Tensor) -> torch.Tensor:
    sampling = row.request.sampling
    top_p = sampling.top_p or 1
    order = None
    if sampling.top_k or top_p < 1:
        logits, order = logits.topk(min(sampling.top_k or len(logits), len(logits)))
    weights = logits.softmax(dim=-1)
    if top_p < 1:
        weights = weights * (weights.cumsum(dim=-1) - weights < top_p)
    if sampling.min_p:
        weights = weights * (weights >= sampling.min_p * weights.max())
    # The point comes from the row's generator, so neither the batch nor the device affects it.
    totals = weights.cumsum(dim=-1)
    index = (totals < totals[-1] * (1 - row.random.random())).sum()
    return index if order is None else order[index]
