import pytest

from localbench.suites.catalog import load_suite


@pytest.fixture(scope="session")
def core():
    """The questions of `core`, by id."""
    return {question.id: question for question in load_suite("core", print).questions}
