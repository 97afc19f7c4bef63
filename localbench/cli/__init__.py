"""Commands: each parses its options, calls a workflow and draws the result."""
