"""Ollama, through its own API: its OpenAI one cannot be asked for a context."""
