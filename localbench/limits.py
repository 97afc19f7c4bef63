"""Limits on files and replies: far above real use, yet low enough to refuse a huge one quickly."""

FILE_BYTES = 256_000_000
# With aliases expanded. It is lower because YAML is slow to parse.
YAML_CHARACTERS = 32_000_000
LINES = 2_000_000
# In YAML every value counts; in JSON, the lists and objects.
VALUES = 2_000_000
NESTING = 64
QUESTIONS = 100_000
TURNS = 100
# The length of a regular expression, with its repeats written out.
PATTERN_SIZE = 100_000

# A server's reply, after decompression, and the commas and opening brackets in its JSON.
REPLY_BYTES = 16_000_000
REPLY_VALUES = 1_000_000
# Of an error, the rest is not read.
ERROR_BYTES = 1_000_000
