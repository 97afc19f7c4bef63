"""Identifying a model on an OpenAI-compatible server."""

from typing import TYPE_CHECKING

from localbench.backends.protocol import Backend
from localbench.backends.server.address import resolve_address
from localbench.errors import InputError
from localbench.events import Emit
from localbench.models.model import Model, Spec

if TYPE_CHECKING:
    from localbench.backends.server.discovery import Published

_PARALLEL = 8
_FOR_LOCAL_MODELS = (
    "dtype",
    "quantization",
    "adapter",
    "chat_template",
    "device",
    "gpus",
    "context",
)


def identify(spec: Spec) -> Model:
    if unusable := spec.options.changed(*_FOR_LOCAL_MODELS):
        raise InputError(
            f"{spec.name} runs on a server, which decides its {next(iter(unusable))} for itself. "
            "Set that when you start the server, and leave the option out."
        )
    if reserved := {"model", "messages", "stream", "n"} & spec.options.engine_args.keys():
        raise InputError(
            f"{spec.name}: localbench sets '{min(reserved)}'. Take it out of engine_args."
        )
    found = resolve_address(spec)
    return Model(
        spec=spec,
        identity={
            "url": found.url,
            "served_name": found.served_name,
            "revision": spec.options.revision,
            "engine_args": spec.options.engine_args,
        },
        description=f"{found.served_name} at {found.url}",
        local=False,
        parallel=spec.options.parallel or _PARALLEL,
    )


def context_length(model: Model) -> int | None:
    found = _published(model)
    return found.context if found else None


def reads_answers(model: Model) -> bool:
    found = None if model.options.probe is False else _published(model)
    return bool(found and found.reads_answers)


def create(model: Model, emit: Emit) -> Backend:
    from localbench.backends.server.backend import ServerBackend
    from localbench.backends.server.discovery import may_ask
    from localbench.backends.server.self_hosted import SelfHostedBackend

    address = resolve_address(model.spec)
    kind = SelfHostedBackend if may_ask(address, model.options) else ServerBackend
    return kind(model, address, emit)


def _published(model: Model) -> "Published | None":
    from localbench.backends.server.discovery import discover

    return discover(resolve_address(model.spec), model.options)
