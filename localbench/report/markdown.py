"""Results as Markdown, in which nothing that a model or a file said becomes markup."""

import re
from collections.abc import Sequence

from localbench.report.tables import Section, WithCommand, printable

# In a pull request, these would notify people, link to issues and sites, or turn into emoji.
_ACTIVE = re.compile(
    r"(?<![a-z\d])@(?=\w)|@(?=[\w-]+\.\w)|(?:#|\bGH-)(?=\d)|:(?=//|[a-z]+:)|www(?=\.)", re.I
)
# At the start of a block, these would open a heading, a list or a rule.
_OPENING = re.compile(r"\A(?:(?=#|[-+](?:\s|$)|-[-\s]*$)|\d++(?=[.)](?:\s|$)))")


def draw(sections: Sequence[Section]) -> str:
    blocks = []
    for section in sections:
        blocks.append("### " + re.sub(r"#\Z", r"\\#", _escaped(section.title).strip()))
        blocks += map(_block, section.lead)
        for table in section.tables:
            blocks.append(f"> {_block(table.caption)}" if table.caption else "")
            rule = ["---", *["---" if table.caption else "---:"] * (len(table.header) - 1)]
            cells = (map(_escaped, row) for row in table.cells())
            rows = [map(_escaped, table.header), rule, *cells]
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
        blocks.append("\n".join(f"- {_block(note)}" for note in section.notes))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _block(text: str) -> str:
    if isinstance(text, WithCommand):
        command = printable(text.command)
        ticks = "`" + max(re.findall("`+", command), default="")
        return f"{_block(text.advice)}: {ticks} {command} {ticks}"
    return _OPENING.sub(r"\g<0>\\", _escaped(text).strip())


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text)).replace("\n", "<br>")
    return _ACTIVE.sub(r"\g<0><!-- -->", text)
