"""FastChat's files: reading them into results, and writing results as them."""
