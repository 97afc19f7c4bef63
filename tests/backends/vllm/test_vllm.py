import asyncio
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.architectures import FULL_SIZE
from support.models import edit_json, identify, lora_that_swaps

from localbench.backends import logs
from localbench.backends.vllm import installation, internals, settings
from localbench.backends.vllm.sizing import estimate_memory, serve_command
from localbench.errors import InputError, LocalbenchError
from localbench.models import hardware
from localbench.sizing import shapes

GB = 10**9
RUN = ("--judge=none", "--limit=1")
GPU = hardware.Accelerator("cuda", "card", 24 * GB, True)
ON_A_GPU = installation.Installation(
    None, "0.32.0", "cuda", frozenset({"LlamaForCausalLM"}), (GPU,)
)


@pytest.mark.vllm
def test_vllm_takes_engine_args_and_its_divergence_is_labelled_an_estimate(vllm, cli, noisy):
    arguments = {"max-model-len": 1000, "seed": 3}
    models = {"tuned": {"model": f"vllm:{noisy}", "engine_args": arguments}}
    Path("models.yaml").write_text(json.dumps({"models": models}))
    job = ("--limit=2", "--max-tokens=8", "--judge=none", "--set=dtype=float32", "--json")

    [candidate] = cli("compare", f"hf:{noisy}", "tuned", *job, status=4).json["candidates"]
    assert candidate["divergence"]["kl"] < 1e-3
    assert candidate["divergence"]["exact"] is False
    assert "engines (hf and vllm)" in candidate["differences"]

    [setup] = cli("run", "tuned", *job).model["setups"]["model"]
    assert (setup["engine"], setup["context"], setup["engine_args"]) == ("vllm", 1000, {"seed": 3})


@pytest.mark.vllm
def test_an_installed_vllm_is_chosen_for_a_model_and_a_judge_with_no_prefix(vllm, cli, scripted):
    plan = cli("run", scripted, "--judge", scripted, "--limit=1", "--dry-run").stdout
    assert plan.count("(vLLM, ") == 2


@pytest.mark.vllm
def test_a_start_that_fails_shows_the_reason_from_the_log(vllm, cli, scripted):
    tiny = "--set=engine_args={kv_cache_memory_bytes: 1000}"
    log = cli("run", f"vllm:{scripted}", *RUN, tiny, status=1).stderr
    assert "stopped: ValueError" in log
    assert "cache" in log.partition("stopped")[2].partition("Check the")[0]
    assert "Traceback" not in log


@pytest.mark.vllm
def test_a_mistyped_argument_is_found_out_before_vllm_starts(vllm, cli, scripted):
    log = cli("run", f"vllm:{scripted}", *RUN, "--set=engine_args={enforce_eagre: true}", status=2)
    assert "Did you mean 'enforce_eager'?" in log.stderr


@pytest.mark.vllm
def test_an_adapter_that_vllm_would_ignore_is_refused(vllm, cli, scripted, tmp_path):
    """This fails if a release changes the internals that tell which layers are adapted."""
    from safetensors.torch import load_file, save_file

    file = lora_that_swaps(scripted, tmp_path / "lora", " swapped") / "adapter_model.safetensors"
    save_file(
        {k.replace("layers", "text.layers"): v.clone() for k, v in load_file(file).items()}, file
    )
    assert "would change nothing" in cli("run", "vllm:./lora", *RUN, status=2).stderr


def test_a_change_in_vllms_internals_gives_no_figure_and_raises_nothing():
    worker = internals.WorkerExtension()  # with none of the attributes that it reads

    async def collective_rpc(method, args=()):
        return [getattr(worker, method)(*args)]

    llm = SimpleNamespace(collective_rpc=collective_rpc)
    asyncio.run(internals.reset_gpu_peak(llm))
    assert asyncio.run(internals.memory_use(llm, 512)) is None
    assert asyncio.run(internals.adapted_layers(llm, 1)) is None


def test_a_vllm_that_lacks_a_name_we_import_is_told_the_version_that_works(
    cli, scripted, with_a_gpu, tmp_path, monkeypatch
):
    (tmp_path / "vllm.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert "tested with vLLM 0.32" in cli("run", f"vllm:{scripted}", *RUN, status=1).stderr


def test_a_missing_vllm_says_how_to_get_one(cli, scripted, monkeypatch):
    monkeypatch.setattr(installation, "find_spec", lambda _: None)
    assert "pip install vllm" in cli("run", f"vllm:{scripted}", *RUN, status=2).stderr
    assert "(transformers, " in cli("run", scripted, *RUN, "--dry-run").stdout


def test_a_python_that_is_named_and_has_no_vllm_is_not_passed_over(cli, scripted, monkeypatch):
    monkeypatch.setenv("LOCALBENCH_VLLM_PYTHON", "./nowhere/python")
    assert "cannot be started" in cli("run", scripted, *RUN, status=2).stderr
    monkeypatch.setenv("LOCALBENCH_VLLM_PYTHON", sys._base_executable)
    assert "has no vLLM" in cli("run", scripted, *RUN, status=2).stderr


@pytest.fixture
def with_a_gpu(monkeypatch):
    monkeypatch.setattr(installation, "find", lambda: ON_A_GPU)


def test_vllm_is_chosen_where_it_can_run_the_model_as_asked(with_a_gpu, scripted, tmp_path):
    def engine(target, **options):
        return identify(target, "auto", **options).spec.engine

    assert engine(scripted) == "vllm"
    assert engine(scripted, quantization="nf4") == engine(scripted, device="cpu") == "hf"
    other = shutil.copytree(scripted, tmp_path / "new")
    edit_json(other / "config.json", architectures=["X"])
    assert engine(other) == "hf"
    adapter = lora_that_swaps(scripted, tmp_path / "lora", " swapped")
    assert engine(adapter) == "vllm"
    edit_json(adapter / "adapter_config.json", use_dora=True)
    assert engine(adapter) == "hf"
    assert "merged" in identify(adapter, "vllm").description
    prints = {identify(scripted, x, dtype="float32").fingerprint for x in ("hf", "vllm")}
    assert len(prints) == 2


def test_a_quantized_checkpoint_goes_to_vllm_as_it_is(with_a_gpu, scripted, tmp_path):
    folder = shutil.copytree(scripted, tmp_path / "awq")
    edit_json(folder / "config.json", quantization_config={"quant_method": "awq"}, dtype="float16")
    assert identify(folder, "auto").description.endswith("(vLLM, float16, awq, cuda)")


def test_engine_args_cannot_turn_on_remote_code(with_a_gpu, scripted):
    with pytest.raises(InputError, match="--trust-remote-code"):
        identify(scripted, "vllm", engine_args={"trust-remote-code": True})


@pytest.mark.parametrize(
    ("size", "free", "arguments", "gpus", "width"),
    [
        (15, [22] * 4, {}, [0], 1),
        (15, [3, 22], {}, [1], 1),
        (30, [22] * 4, {}, [0, 1], 2),
        pytest.param(40, [22] * 4, {}, [0, 1, 2, 3], 4, id="3 does not divide the key heads"),
        (30, [22] * 2, {"pipeline-parallel-size": 2}, [0, 1], 1),
        (1, [23, 22], {"tensor_parallel_size": 2}, [0, 1], 2),
    ],
)
def test_a_model_goes_on_the_fewest_and_roomiest_gpus_that_divide_its_heads(
    with_a_gpu, scripted, monkeypatch, size, free, arguments, gpus, width
):
    monkeypatch.setattr(settings, "weights_size", lambda _: size * GB)
    model = identify(scripted, "vllm", engine_args=arguments)
    found = settings.for_gpus(model, [(x * GB, 24 * GB) for x in free], heads=24, key_heads=4)
    assert found == (gpus, {"tensor_parallel_size": width, "gpu_memory_utilization": 0.875})


def test_a_model_too_large_for_the_memory_is_refused(with_a_gpu, scripted, monkeypatch):
    monkeypatch.setattr(hardware, "free_memory", lambda: 10_000_000)
    with pytest.raises(LocalbenchError, match=r"needs about \d+ MB for its weights"):
        settings.for_cpu(identify(scripted, "vllm"), 1000, 2048)
    with pytest.raises(LocalbenchError, match="vLLM has 0 MB"):
        settings.for_gpus(identify(scripted, "vllm"), [(GB // 2, 8 * GB)], 2, 2)


def test_the_reason_in_a_log_is_the_first_error_and_not_its_echoes():
    log = """\
WARNING 12-25 10:00:00 [x.py:1] ImportError: an optional kernel
\x1b[0;36m(EngineCore pid=7)\x1b[0m ERROR 12-25 10:00:01 [core.py:9] Traceback:
(EngineCore pid=7) ERROR 12-25 10:00:01 [core.py:9]     raise ValueError(
(EngineCore pid=7) ERROR 12-25 10:00:01 [core.py:9] torch.OutOfMemoryError: CUDA out of memory.
RuntimeError: Engine core initialization failed. See root cause above.
"""
    assert logs.reason(log) == "torch.OutOfMemoryError: CUDA out of memory"
    assert logs.reason("loading\nthe last words\n\n") == "the last words"


@pytest.mark.parametrize(
    ("changes", "dtype"),
    [
        ({}, "float32"),
        ({"quantization_config": {"quant_method": "mxfp4"}}, "bfloat16"),
        ({"quantization_config": {"quant_method": "awq"}}, "bfloat16"),
        ({"text_config": {"linear_key_head_dim": 128}}, "bfloat16"),
    ],
)
def test_the_dtype_is_one_that_vllm_has_kernels_for(scripted, monkeypatch, changes, dtype):
    monkeypatch.setattr(installation, "find", lambda: replace(ON_A_GPU, device="cpu"))
    monkeypatch.setattr(hardware, "detect", lambda: hardware.Hardware("old", 4, 32 * GB, False))
    folder = shutil.copytree(scripted, Path("changed").absolute())
    edit_json(folder / "config.json", **changes)
    assert identify(folder, "vllm").identity["dtype"] == dtype


@pytest.mark.parametrize(
    ("name", "values"),
    [
        # A sliding layer holds its window and 4,096 tokens more.
        ("gemma-4-31b", 50 * 2 * 16 * 256 * 5120 + 10 * 2 * 4 * 512 * 16384),
        ("gpt-oss-20b", 12 * 2 * 8 * 64 * (4224 + 16384)),
        ("qwen3.5-9b", 8 * 2 * 4 * 256 * 16384),
    ],
)
def test_the_cache_of_todays_architectures_is_sized_as_vllm_reserves_it(
    with_a_gpu, scripted, name, values
):
    shape = shapes.of_config(FULL_SIZE[name])
    found = estimate_memory(identify(scripted, "vllm"), shape, 16384)
    assert found.cache - shape.state == 2 * values
    in_fp8 = identify(scripted, "vllm", engine_args={"kv_cache_dtype": "fp8"})
    assert estimate_memory(in_fp8, shape, 16384).cache - shape.state == values
    assert serve_command(in_fp8, 16384).endswith("--kv-cache-dtype fp8")


@pytest.mark.vllm
def test_a_dtype_that_the_quantization_lacks_is_refused_before_vllm_starts(vllm, cli, scripted):
    folder = shutil.copytree(scripted, Path("mxfp4").absolute())
    edit_json(folder / "config.json", quantization_config={"quant_method": "mxfp4"})
    log = cli("run", f"vllm:{folder}", *RUN, "--set=dtype=float32", status=2).stderr
    assert "is not supported for quantization method" in log
    assert "Loading" not in log
