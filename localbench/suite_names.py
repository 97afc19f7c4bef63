"""The names of the built-in suites, which can be imported without loading the readers."""

CORE = "core"
FRESH = "fresh"
MT_BENCH = "mt-bench"
CORRECTED = "mt-bench-corrected"
TOOLS = "tools"
LONG = "long"
LANGUAGES = "languages"
MIX = "mix"
BUILT_IN = (CORE, FRESH, TOOLS, LONG, LANGUAGES, MIX, MT_BENCH, CORRECTED)
# Checks decide every turn of these, so they get a judge only if one is named.
WITHOUT_JUDGE = (TOOLS, LONG, LANGUAGES)
# The kinds of conversation, which are the categories of `mix`, and the kind of `quants --text`.
CHAT, CODE, TEXT = "chat", "code", "text"
KINDS = (CHAT, CODE, TOOLS, LANGUAGES, LONG)
DEFAULT_CONTEXT = 8192
