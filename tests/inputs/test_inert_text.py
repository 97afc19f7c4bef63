import csv
import io
import json
import re
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.fastchat import answers, judgment
from support.server import completion, error

from localbench.commands.fastchat import answer_file, judgment_file
from localbench.fastchat.writing import file_stem
from localbench.report import markdown
from localbench.report.tables import Section, Table

# Sets the window's title, reorders the line, and closes a Rich tag that is not open.
HOSTILE = "\x1b]0;title\x07\x9b2J\u202e[/bold]"


def assert_inert(result):
    assert "[/bold]" in result.output
    assert not set("\x1b\x07\x9b\u202e") & set(result.output)


@pytest.fixture
def import_as(cli, suite_file):
    def store(name, category="math"):
        suite_file({"turns": ["Hi"], "category": category}, name="b/question.jsonl")
        suite_file(answers(1, ["Hello"], localbench={"name": name}), name="b/model_answer/m.jsonl")
        suite_file(judgment(1, 1, 5, name) | {"judge": [name]}, name="b/model_judgment/j.jsonl")
        return cli("import", "b")

    return store


def test_names_from_a_file_cannot_drive_the_terminal(cli, import_as):
    assert_inert(import_as(HOSTILE))
    assert_inert(cli("show"))
    assert_inert(cli("run", f"imported:{HOSTILE}", "--judge=none", "--dry-run"))


def test_an_error_that_quotes_a_file_cannot_drive_the_terminal(cli, suite_file, server):
    suite = suite_file(*[{"id": HOSTILE, "turns": ["Hi"]}] * 2)
    assert_inert(cli("run", server.spec("m"), "--suite", suite, status=2))


def test_a_servers_error_cannot_drive_the_terminal(cli, suite_file, server):
    server.model = lambda call: error(401, HOSTILE)
    assert_inert(
        cli("run", server.spec("m"), "--suite", suite_file("Hi"), "--judge=none", status=1)
    )


def test_the_answers_that_broke_cannot_drive_the_terminal(cli, suite_file, server):
    suite = suite_file(*({"turns": [f"{n}?"], "checks": {"contains": "yes"}} for n in range(12)))
    server.model = lambda call: "yes" if call.model == "a" else HOSTILE
    models = server.spec("a"), server.spec("b")
    assert_inert(cli("compare", *models, "--suite", suite, "--judge=none", "--verbose", status=3))


def test_no_name_forges_a_line_of_any_commands_output(cli, import_as, suite_file, server):
    name = "a\nFORGED\u202e"
    server.model = lambda call: completion(f"{len(call.model)} days", model=f"{call.model}")
    questions = [{"id": name + x, "turns": [x], "category": name + x} for x in "12"]
    suite = ("--suite", suite_file(*questions, name=f"{name}.jsonl"))
    judged = (*suite, "--judge", server.spec(f"judge{name}"))
    pair = (server.spec("b"), server.spec(name), *judged)
    results = [
        import_as(name, category=name),
        cli("run", *pair, "--dry-run"),
        cli("run", *pair),
        cli("compare", *pair, "--verbose", status=4),
        cli("compare", *pair, "--format=markdown", status=4),
        *(cli("show", f"--format={x}") for x in ("table", "markdown", "csv")),
        cli("run", server.spec("b"), "--suite", f"./{name}", status=2),
    ]
    for result in results:
        assert "a\\nFORGED\\u202e" in result.output.replace("\\\\", "\\")
        assert not re.search(r"(?im)(^\W*|<br>)FORGED|\u202e", result.output)


@pytest.mark.parametrize("name", ["=1+1", "\t@SUM(1)", "a;=1", "a\n+1", "-1\x1b[2J"])
def test_no_cell_of_a_csv_is_a_formula(cli, import_as, name):
    import_as(name, category=name)
    text = cli("show", "--format=csv").stdout
    assert "\x1b" not in text
    for separator in ",;":
        rows = list(csv.reader(io.StringIO(text), delimiter=separator))
        assert len(rows) == 4
        assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]


MARKUP = [*"#-+=*_`~|>![]()<&\\:.\n a1", "    ", "---", "1. ", "1) ", "<b>", "&lt;", "http://a.b"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(MARKUP), min_size=1, max_size=5).map("".join).filter(str.strip))
def test_any_text_stays_text_anywhere_in_markdown(text):
    def parsed(text):
        section = Section(text, [Table([text], [[text]], text)], [text], [text])
        return MarkdownIt().enable(["table", "strikethrough"]).parse(markdown.draw([section]))

    tokens = parsed(text)
    assert [x.type for x in tokens] == [x.type for x in parsed("plain")]
    for line in (x.children for x in tokens if x.children):
        assert {x.content for x in line if x.type != "text"} <= {"<br>", "<!-- -->"}
        shown = "".join(x.content for x in line if x.type == "text")
        assert shown.strip() in (text.replace("\n", x).strip() for x in ("", "\\n"))


PARTS = [*"/\\.: a\0\n", "..", "C:", "NUL", "com1", "\u6a21" * 100, "\ud83d"]


@given(st.lists(st.sampled_from(PARTS), max_size=6).map("".join))
def test_any_name_is_one_file_inside_its_folder_on_any_system(name):
    stem = file_stem(name)
    assert PureWindowsPath(stem).parts == (stem,)
    assert not re.match(r"(?i)(nul|com1) *(\.|$)", stem)
    Path(f"{stem}_single.jsonl.1.bak").touch()
    for file in (answer_file("b", name), judgment_file("b", name, pairwise=False)):
        assert file.resolve().is_relative_to(Path("data/b", file.parts[2]).resolve())


def test_export_writes_nothing_outside_its_folder(cli, import_as, tmp_path):
    import_as("../../escaped")
    before = set(tmp_path.rglob("*.jsonl"))
    cli("export", "a/out")
    written = set(tmp_path.rglob("*.jsonl")) - before
    assert {x.parent.name for x in written} == {"out", "model_answer", "model_judgment"}
    [answered] = Path("a/out/model_answer").iterdir()
    assert json.loads(answered.read_text())["model_id"] == "../../escaped"
