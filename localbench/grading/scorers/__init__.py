"""One module for each judge mode, whose `create(model, pairwise)` returns a Scorer.

A module may also have `version()`, a hash of any other data that its grades depend on.
"""
