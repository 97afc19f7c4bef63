"""Finding a suite by its name or path."""

from functools import cache
from pathlib import Path

from localbench.errors import InputError, suggest
from localbench.events import Emit
from localbench.files import read_yaml
from localbench.suites import mt_bench
from localbench.suites.readers import parse_questions, read_rows, read_suite
from localbench.suites.suite import JudgePrompt, Suite

DEFAULT = "core"

_CORE_CATEGORIES = (
    *("writing", "roleplay", "reasoning", "math"),
    *("coding", "extraction", "stem", "humanities"),
)


def load_suite(name_or_path: str, emit: Emit) -> Suite:
    if name_or_path == DEFAULT:
        folder = _embedded() / DEFAULT
        rows = [row for name in _CORE_CATEGORIES for row in read_rows(folder / f"{name}.yaml")[0]]
        return Suite(DEFAULT, parse_questions(rows, folder))
    if name_or_path == mt_bench.NAME:
        return mt_bench.load(emit)
    if not Path(name_or_path).expanduser().exists():
        raise InputError(
            f"There is no suite, file or folder named '{name_or_path}'. "
            + suggest(name_or_path, (DEFAULT, mt_bench.NAME))
        )
    return read_suite(Path(name_or_path))


@cache
def own_prompts() -> dict[str, JudgePrompt]:
    """localbench's judge prompts: one for each mode, with and without a reference."""
    found = read_yaml(_embedded() / "judge_prompts.yaml", as_text=True)
    return {name: JudgePrompt(**fields) for name, fields in found.items()}


def _embedded() -> Path:
    """Inside the package in a wheel; beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (
        package / "questions" if (package / "questions").is_dir() else package.parent / "questions"
    )
