"""Telling a build of the base from a file of another model."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from localbench.backends import capabilities
from localbench.errors import InputError, LocalbenchError
from localbench.models import gguf_header
from localbench.models.model import Model
from localbench.sizing.shapes import ModelShape

# Converters pad a vocabulary by a few tokens.
_PADDING = 0.02
# Quantizing leaves this tensor in float32, and AWQ does not rescale it.
_FINAL_NORM, _F32 = "output_norm.weight", 0
# Twice what rounding to bfloat16 can change.
_ROUNDING = 2**-7


def require_same_shape(model: Model, base: ModelShape) -> None:
    """Needs no weights. A file whose shape cannot be read gets its error when it is loaded."""
    shape = None
    with suppress(LocalbenchError):
        shape = capabilities.shape(model)
    if not shape:
        return
    sizes = {"a width of {:,}": (shape.width, base.width)}
    sizes["{} experts"] = (shape.experts, base.experts)
    # Some files keep a model's draft layers, and others leave them out.
    if shape.parameters and not (shape.unused or base.unused):
        sizes["{} layers"] = (len(shape.layers), len(base.layers))
    if shape.embeddings and abs(shape.embeddings - base.embeddings) > _PADDING * base.embeddings:
        words = [round(x.embeddings / x.width) for x in (shape, base)]
        sizes["a vocabulary of {:,}"] = (words[0], words[1])
    for phrase, (own, theirs) in sizes.items():
        if own != theirs:
            raise InputError(
                f"It is a build of another model: it has {phrase.format(own)}, and the base "
                f"{phrase.format(theirs)}. Leave it out, or use `localbench compare`."
            )


def require_same_weights(model: Model, base: Model) -> None:
    """Finds a fine-tune or a sibling of the same shape, if both are GGUF files on this disk."""
    import numpy as np

    if capabilities.built_file(model):
        return
    own, theirs = (np.frombuffer(_final_norm(x), "<f4") for x in (model, base))
    if len(own) == len(theirs) and not np.allclose(own, theirs, rtol=_ROUNDING, atol=1e-6):
        raise InputError(
            "It is a build of another model: weights that quantizing leaves alone are not the "
            "base's. It may be a fine-tune, or trained further for quantization (QAT), and then "
            "divergence is no measure of damage. Compare their answers with `localbench compare "
            "BASE BUILD`, or give `quants` the checkpoint that it was made from."
        )


def gguf_paths(model: Model) -> list[Path]:
    """Where its GGUF files are or will be, in the order of their parts."""
    if model.spec.engine != "gguf":
        return []
    if built := capabilities.built_file(model):
        return [built]
    return [model.checkpoints[0].folder / name for name in model.checkpoints[0].sizes]


def _final_norm(model: Model) -> bytes:
    return b"".join(_norm_in(x, model.fingerprint) for x in gguf_paths(model) if x.exists())


@lru_cache(maxsize=32)
def _norm_in(path: Path, _fingerprint: str) -> bytes:
    tensor = gguf_header.read_file(path).layout.get(_FINAL_NORM)
    if not tensor or tensor.kind != _F32:
        return b""
    with path.open("rb") as file:
        file.seek(tensor.start)
        data = file.read(4 * tensor.elements)
    if len(data) < 4 * tensor.elements:
        raise gguf_header.cut_off(path.name)
    return data
