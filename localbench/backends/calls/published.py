"""What a checkpoint publishes about tools: a template for them, and a schema of its replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from localbench.backends.calls.forms import Call
from localbench.models import weights
from localbench.models.model import Model


@dataclass(frozen=True)
class Published:
    # The template named tool_use, which takes the default's place when there are tools.
    template: str | None = None
    # The `response_template` that transformers parses replies with.
    schema: Mapping[str, Any] | None = None


def of_checkpoints(model: Model) -> Published:
    """Both describe the checkpoint's own template, so a template in the options voids them."""
    with_tokenizer = [x for x in model.checkpoints if x.has_tokenizer]
    if model.options.chat_template or not with_tokenizer:
        return Published()
    settings = with_tokenizer[-1].settings("tokenizer_config.json")
    listed = settings.get("chat_template")
    named = {x["name"]: x["template"] for x in listed} if isinstance(listed, list) else {}
    for_tools = with_tokenizer[-1].tool_template or named.get("tool_use")
    return Published(for_tools, settings.get("response_template"))


def checkpoint_templates(model: Model) -> tuple[str, Published]:
    return weights.chat_template(model.options, model.checkpoints), of_checkpoints(model)


def gguf_templates(model: Model, metadata: Mapping[str, Any]) -> tuple[str, Published]:
    if given := weights.given_template(model.options):
        return given, Published()
    if not (own := metadata.get("tokenizer.chat_template")):
        raise weights.no_template(model.name)
    return own, Published(metadata.get("tokenizer.chat_template.tool_use"))


def read(
    schema: Mapping[str, Any], prompt: str, text: str, tools: Sequence[Mapping[str, Any]]
) -> tuple[list[Call], str]:
    """The calls, and the text around them. Values are cast to the types of `tools`, if given.

    No calls if the schema fails, which may be its own fault, or that of an older transformers.
    """
    try:
        from transformers.utils.chat_parsing import parse_response

        typing: dict[str, Any] = {"tools": list(tools)} if tools else {}
        message = parse_response(text, dict(schema), prefix=prompt, **typing)
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        calls = [Call(str(x["name"]), {**x["arguments"]}) for x in functions]
    except Exception:
        return [], text
    return calls, str(message.get("content") or "").strip()
