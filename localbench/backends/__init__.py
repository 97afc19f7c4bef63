"""Who answers: one protocol, and a package for each engine."""
