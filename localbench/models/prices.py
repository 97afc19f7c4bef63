"""What a served model's tokens cost, at the prices that the user gave."""

from localbench.errors import InputError
from localbench.models.model import Spec

_PRICED_TOKENS = 1_000_000


def cost(spec: Spec, read: int, written: int, cached: int = 0) -> float | None:
    """In dollars, or None without prices. `cached` tokens are among those that were `read`."""
    options = spec.options
    reading, writing, rereading = (
        options.input_price,
        options.output_price,
        options.cached_input_price,
    )
    if spec.engine != "openai" or (reading, writing, rereading) == (None, None, None):
        return None
    if reading is None or writing is None:
        raise InputError(
            f"{spec.name} needs both input_price and output_price, in dollars for a million tokens."
        )
    cached = 0 if rereading is None else min(cached, read)
    total = (read - cached) * reading + cached * (rereading or 0) + written * writing
    return total / _PRICED_TOKENS
