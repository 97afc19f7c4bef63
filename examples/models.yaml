# Names for the models that you test. `localbench run` with no model runs all of them, and
# `localbench run smol-135m` runs one. docs/models.md lists every option.
# Paths are relative to this file. Flags and LOCALBENCH_* variables beat what it says.

# suite: mt-bench          # core (the default), fresh, mt-bench, or a file or folder of your own
# judge: hosted-judge      # an entry below or any spec; left out, the best local judge that fits
# judge_mode: explain      # or direct

models:
  smol-135m: HuggingFaceTB/SmolLM2-135M-Instruct

  smol-360m:
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951  # a commit, branch or tag

  # A fine-tune: a checkpoint's folder, or a LoRA adapter, which names its own base.
  # my-tune:
  #   model: ./runs/my-tune/final
  #   system: You answer questions about our product.

  # GGUF on llama.cpp: a file, a level from a repository, or a level built from a checkpoint.
  # smol-q4:
  #   model: HuggingFaceTB/SmolLM2-360M-Instruct
  #   quantization: Q4_K_M
  # llama-q4: bartowski/Llama-3.2-3B-Instruct-GGUF:Q4_K_M

  # vLLM over two GPUs, and a model of Ollama's.
  # qwen-awq:
  #   model: vllm:Qwen/Qwen3-32B-AWQ
  #   gpus: [0, 1]
  # llama: ollama:llama3.2:3b

  # A thinking model on a small GPU.
  # qwen-nf4:
  #   model: Qwen/Qwen3-8B
  #   quantization: nf4
  #   thinking: true
  #   reasoning_budget: 4096   # on top of the answer's 1,024 tokens
  #   sampling: recommended    # the model's own, in place of the suite's

  # Anything behind a server: llama-server, LM Studio, SGLang.
  # served:
  #   model: openai:my-model@http://localhost:8080/v1
  #   parallel: 4

  # A hosted judge. Give the name of the variable that holds the key, never the key.
  # hosted-judge:
  #   model: openai:google/gemma-4-31b-it@https://openrouter.ai/api/v1
  #   api_key_env: OPENROUTER_API_KEY
  #   input_price: 0.15    # dollars for a million tokens; take yours from the service
  #   output_price: 0.40
