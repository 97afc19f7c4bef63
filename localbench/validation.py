"""Turning what users wrote into typed records, with errors in their terms."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from localbench.errors import InputError, suggest

Record = TypeVar("Record", bound=BaseModel)


def validate(kind: type[Record], data: object, where: str) -> Record:
    if not isinstance(data, dict):
        raise InputError(f"{where}: expected keys with values, such as {_example_keys(kind)}.")
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        # A mistyped key also leaves the right one missing, and the typo is the better clue.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = str(problem["loc"][0]) if problem["loc"] else ""
    if problem["type"] == "extra_forbidden":
        raise InputError(f"{where}: unknown key '{key}'. {suggest(key, kind.model_fields)}")
    if problem["type"] == "missing":
        raise InputError(f"{where}: '{key}' is missing. Add it.")
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    raise InputError(f"{where}: {f'{key!r} ' if key else ''}{message}.")


def _example_keys(kind: type[BaseModel]) -> str:
    return " and ".join(f"'{name}'" for name in list(kind.model_fields)[:2])
