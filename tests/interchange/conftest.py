import json
from pathlib import Path

import pytest


@pytest.fixture
def write_rows():
    def write(path, *rows):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        Path(path).write_text("".join(line + "\n" for line in lines))
        return path

    return write


@pytest.fixture
def read_rows():
    return lambda path: [json.loads(line) for line in Path(path).read_text().split("\n") if line]


@pytest.fixture
def bench(write_rows):
    """A bench folder with two questions of two turns, and nothing else yet."""
    questions = [
        {"question_id": n, "category": "writing", "turns": [f"Question {n}.", "Again."]}
        for n in (1, 2)
    ]
    return Path(write_rows("data/mine/question.jsonl", *questions)).parent


@pytest.fixture
def shown(cli):
    return lambda *flags: {x["name"]: x for x in cli("show", "--json", *flags).models}
