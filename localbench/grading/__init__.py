"""How good an answer is: judge prompts, verdicts and the judge itself."""
