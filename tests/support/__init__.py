"""Stand-ins and builders that the tests share."""
