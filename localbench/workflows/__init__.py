"""The jobs that the commands do, from settings to records."""
