from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml


@pytest.fixture(scope="session")
def core():
    """The questions of `core` by id, each with `.turns` and `.references`."""
    folder = Path(__file__).parents[2] / "questions" / "core"
    rows = [row for file in folder.glob("*.yaml") for row in yaml.safe_load(file.read_text())]
    return {
        row["id"]: SimpleNamespace(turns=row["turns"], references=row.get("reference", ()))
        for row in rows
    }
