"""vLLM, in a process that localbench starts, and in any Python environment."""
