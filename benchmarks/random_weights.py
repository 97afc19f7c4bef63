"""A Llama of a real size with random weights, for a machine that cannot download one."""

from pathlib import Path

# Width, feed-forward width, layers, heads, key heads and vocabulary.
SIZES = {
    "135m": (576, 1536, 30, 9, 3, 49152),
    "1b": (2048, 8192, 16, 32, 8, 128256),
    "3b": (3072, 8192, 28, 24, 8, 128256),
    "8b": (4096, 14336, 32, 32, 8, 128256),
}


def build(size: str, tokenizer_folder: str, folder: Path) -> Path:
    """Its answers are noise that runs to the token limit, which costs what real ones do."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_folder)
    width, feed_forward, layers, heads, key_heads, vocabulary = SIZES[size]
    config = transformers.LlamaConfig(
        hidden_size=width,
        intermediate_size=feed_forward,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        vocab_size=max(vocabulary, len(tokenizer)),
        max_position_embeddings=131_072,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    with torch.device(torch.accelerator.current_accelerator(check_available=True) or "cpu"):
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    with torch.no_grad():
        # Tokens that the tokenizer lacks cost their time, but must never be chosen.
        network.lm_head.weight[len(tokenizer) :] = 0
        network.lm_head.weight *= 8
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
