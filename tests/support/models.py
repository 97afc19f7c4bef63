"""Real transformers checkpoints, small enough to build in a test."""

import asyncio
import json
from itertools import pairwise

import tokenizers
import torch
import transformers

from localbench.backends.hf import engine
from localbench.backends.protocol import Message, Request
from localbench.models.model import Spec
from localbench.models.options import Options

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"

SPECIAL = ["<s>", "</s>", "<|system|>", "<|user|>", "<|assistant|>", "<|end|>", "<|other|>"]
SPECIAL += ["<|channel>", "<channel|>"]
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def byte_tokenizer(template=TEMPLATE, *, bos="<s>"):
    """One token for each byte. Like Llama's, it adds the BOS unless told not to."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({x: i for i, x in enumerate(alphabet)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    core.add_special_tokens(SPECIAL)
    core.add_tokens(["<think>", "</think>"])
    if bos:
        core.post_processor = tokenizers.processors.TemplateProcessing(
            single=f"{bos} $A", special_tokens=[(bos, core.token_to_id(bos))]
        )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token=bos, eos_token="</s>", chat_template=template
    )


def scripted_model(folder, *chains, odds=None, tokenizer=None, generation=None, context=4096):
    """A Llama whose next token depends on the last one alone.

    In each chain, every token is followed by the next. `odds` gives a token several followers,
    with their probabilities. Any other token is followed by the end of the turn.
    """
    tokenizer = tokenizer or byte_tokenizer()
    size = 272
    config = transformers.LlamaConfig(
        vocab_size=size,
        hidden_size=size,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=context,
        rms_norm_eps=1e-12,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )

    def ids(text):
        return tokenizer.encode(text, add_special_tokens=False)

    followers = {a: {b: 1.0} for chain in chains for a, b in pairwise(ids(chain))}
    for before, shares in (odds or {}).items():
        followers[ids(before)[0]] = {ids(text)[0]: share for text, share in shares.items()}
    logits = torch.full((size, size), -40.0)
    for before in range(size):
        for after, share in followers.get(before, {ids("<|end|>")[0]: 1.0}).items():
            logits[after, before] = torch.tensor(share).log()
    network = transformers.LlamaForCausalLM(config)
    with torch.no_grad():
        network.model.embed_tokens.weight.copy_(torch.eye(size))
        network.model.layers[0].self_attn.o_proj.weight.zero_()
        network.model.layers[0].mlp.down_proj.weight.zero_()
        network.lm_head.weight.copy_(logits / size**0.5)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if generation:
        (folder / "generation_config.json").write_text(json.dumps(generation))
    return folder


def ask(text="hello", max_tokens=50, **settings):
    return Request((Message("user", text),), max_tokens, **settings)


def identify(target, **options):
    return engine.identify(Spec("model", "hf", str(target), Options(**options)))


def load(target, emit=lambda _: None, **options):
    """The backend, in this process."""
    backend = engine.create(identify(target, **options), emit)
    asyncio.run(backend.load())
    return backend


def replies(backend, *requests):
    async def gather():
        return await asyncio.gather(*map(backend.generate, requests), return_exceptions=True)

    return asyncio.run(gather())


def reply(backend, request):
    return asyncio.run(backend.generate(request))
