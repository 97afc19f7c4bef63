"""The options of one model: the keys of a `models.yaml` entry, and of `--set`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveInt,
)

from localbench.reading.records import keyword

BITSANDBYTES = ("int8", "nf4")
# A level of llama.cpp, as it stands in file names: Q4_K_M, IQ3_XS, UD-Q4_K_XL, F16.
LEVEL = r"(?:UD-)?(?:[IT]?Q\d(?:_[A-Z0-9]{1,3})*|B?F16|FP16|F32|(?:MX|NV)FP4(?:_MOE)?)"

# Options whose values are text even when they look like a number or a switch.
TEXT_OPTIONS = ("revision", "adapter", "imatrix", "chat_template", "system", "api_key_env")

SAMPLING_OPTIONS = (
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "repetition_penalty",
    "presence_penalty",
)
# Options that change a model's requests, apart from the token limit.
ASKING_OPTIONS = (
    *("system", "thinking", "reasoning_budget", "reasoning_effort", "sampling"),
    *SAMPLING_OPTIONS,
)


def is_level(text: str) -> bool:
    return text.lower() in BITSANDBYTES or bool(re.fullmatch(LEVEL, text.upper()))


def _quantization(text: str) -> str:
    if is_level(text := text.strip()):
        return text.lower() if text.lower() in BITSANDBYTES else text.upper()
    raise ValueError(
        "should be int8, nf4 or a level of llama.cpp, such as Q4_K_M. A checkpoint that is "
        "quantized already (AWQ, GPTQ, FP8) needs no option"
    )


def _as_numbers(value: Any) -> Any:
    """Accepts `0`, or `0,1` as in CUDA_VISIBLE_DEVICES."""
    return str(value).split(",") if isinstance(value, int | str) else value


_KEYWORD = BeforeValidator(keyword)
_Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # What is loaded
    revision: str | None = None
    dtype: Annotated[Literal["auto", "float32", "bfloat16", "float16"], _KEYWORD] = "auto"
    quantization: Annotated[str, AfterValidator(_quantization)] | None = None
    adapter: str | None = None
    imatrix: str | None = None
    chat_template: str | None = None
    kv_cache: Annotated[Literal["f16", "q8_0", "q4_0", "bf16", "f32"], _KEYWORD] = "f16"
    engine_args: dict[str, JsonValue] = {}

    # What is asked
    system: str | None = None
    max_tokens: PositiveInt | None = None
    thinking: bool | None = None
    reasoning_budget: NonNegativeInt | None = None
    reasoning_effort: Annotated[_Effort, _KEYWORD] | None = None
    sampling: Annotated[Literal["suite", "recommended"], _KEYWORD] = "suite"
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    top_k: NonNegativeInt | None = None
    min_p: Annotated[float, Field(ge=0, le=1)] | None = None
    repetition_penalty: Annotated[float, Field(gt=0)] | None = None
    presence_penalty: Annotated[float, Field(ge=-2, le=2)] | None = None

    # How it runs
    device: Annotated[Literal["auto", "cuda", "mps", "cpu"], _KEYWORD] = "auto"
    gpus: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_as_numbers)] = ()
    context: PositiveInt | None = None
    parallel: PositiveInt | None = None
    probe: bool | None = None
    api_key_env: str | None = None
    timeout: Annotated[float, Field(gt=0)] = 300
    retries: NonNegativeInt = 4

    # What a server charges, in dollars for a million tokens
    input_price: Annotated[float, Field(ge=0, le=1e6)] | None = None
    output_price: Annotated[float, Field(ge=0, le=1e6)] | None = None
    cached_input_price: Annotated[float, Field(ge=0, le=1e6)] | None = None

    def changed(self, *names: str) -> dict[str, JsonValue]:
        """Those of the named options that are not at their defaults."""
        return self.model_dump(mode="json", include=set(names), exclude_defaults=True)


def template_argument(options: Options) -> tuple[str, bool] | None:
    """The `chat_template` option as a word of a command, and whether that names a file."""
    if not (given := options.chat_template):
        return None
    if "{{" not in given and "{%" not in given:
        return str(Path(given).expanduser().absolute()), True
    # A printed command is one line, which would change a template of several.
    return (given, False) if given.isprintable() else ("FILE-WITH-YOUR-TEMPLATE", True)


def anchor(text: str, folder: Path) -> str:
    """`text` as an absolute path if it is a path relative to `folder`, and otherwise unchanged."""
    if "\n" in text or "{" in text or "://" in text:
        return text
    # A relative path that was written on Windows.
    if text.startswith((".\\", "..\\", "~\\")):
        text = text.replace("\\", "/")
    # Unlike pathlib's, these two raise nothing for an unknown user or too long a name.
    path = folder / os.path.expanduser(text)
    return str(path.absolute()) if looks_like_path(text) or os.path.exists(path) else text


def looks_like_path(text: str) -> bool:
    return text.startswith((".", "~")) or Path(text).is_absolute()
