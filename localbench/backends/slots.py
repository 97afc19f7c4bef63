"""How many requests a loaded model is sent at a time."""

from localbench.backends.protocol import Backend
from localbench.models.model import Model


def requests_at_once(model: Model, backend: Backend) -> int:
    """The `parallel` option, or else the `slots` that a server's backend found as it loaded.

    With more in flight than a server has slots, other conversations would push a first turn out
    of its cache before the second arrives.
    """
    return model.options.parallel or getattr(backend, "slots", None) or model.parallel
