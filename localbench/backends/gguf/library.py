"""llama.cpp's C interface, as far as we use it: its log, devices, models and contexts."""

import ctypes
import re
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from localbench import wording
from localbench.backends.gguf import cuda_runtime
from localbench.backends.gguf.arguments import MODEL_ARGUMENTS
from localbench.backends.gguf.installation import changed_interface
from localbench.backends.threads import spin_only_on_free_cores, watch_free_cores
from localbench.errors import InputError, LocalbenchError
from localbench.models import gguf_header, hardware
from localbench.sizing.layers import EXPERT_TENSORS
from localbench.sizing.llama_cpp import CACHE_TYPES, MICRO_BATCH

# The other modules take the bindings from here, so that this comes first.
cuda_runtime.preload()
import llama_cpp as llama_cpp  # noqa: E402

_ERROR_LEVEL = 4
_GPU, _INTEGRATED_GPU = 1, 2
_NO_ROOM = 1
_LARGEST_COPY = 1_000_000_000

_errors: deque[str] = deque(maxlen=20)


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: object) -> None:
    if level == _ERROR_LEVEL:
        _errors.append(text.decode(errors="replace"))
        print(_errors[-1], end="", file=sys.stderr, flush=True)


llama_cpp.llama_log_set(_log, ctypes.c_void_p(0))
llama_cpp.llama_backend_init()


def first_error() -> str:
    """Why the last call failed. llama.cpp's first message gives the cause."""
    text = _errors[0] if _errors else "it gave no reason"
    _errors.clear()
    return wording.one_line(re.sub(r"^(\w+: )+", "", text))


@dataclass(frozen=True)
class Device:
    handle: int
    name: str
    # Whether its memory is the RAM.
    shared: bool

    def memory(self) -> tuple[int, int]:
        """The free and the total bytes. On Metal they are of the recommended working set."""
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        _ggml("ggml_backend_dev_memory", None, self.handle, ctypes.byref(free), ctypes.byref(total))
        return free.value, total.value

    def free_memory(self) -> int:
        return self.memory()[0]


def gpus() -> list[Device]:
    """As llama.cpp chooses them: integrated ones only where there is no other."""
    count = _ggml("ggml_backend_dev_count", ctypes.c_size_t)
    handles = [_ggml("ggml_backend_dev_get", ctypes.c_void_p, index) for index in range(count)]
    for kind in (_GPU, _INTEGRATED_GPU):
        if found := [x for x in handles if _ggml("ggml_backend_dev_type", ctypes.c_int, x) == kind]:
            shared = kind == _INTEGRATED_GPU or sys.platform == "darwin"
            return [Device(handle, _description(handle), shared) for handle in found]
    return []


def _description(handle: int) -> str:
    return str(_ggml("ggml_backend_dev_description", ctypes.c_char_p, handle).decode())


def _ggml(name: str, returns: Any, *arguments: Any) -> Any:
    """Call a function of ggml. Every integer argument is as wide as a pointer."""
    function = _ggml_function(name)
    function.restype = returns
    return function(*(ctypes.c_void_p(x) if isinstance(x, int) else x for x in arguments))


def _ggml_function(name: str) -> Any:
    """Our only use of the bindings' private names: they do not wrap ggml's device functions."""
    bindings = llama_cpp.llama_cpp
    try:
        if sys.platform != "win32":
            return getattr(bindings._lib, name)
        # Windows does not look for a symbol in a library's dependencies.
        found = [
            bindings.load_shared_library(x, bindings._base_path) for x in ("ggml", "ggml-base")
        ]
        return getattr(next((x for x in found if hasattr(x, name)), None), name)
    except AttributeError:
        raise changed_interface(name) from None


def set_fields(settings: ctypes.Structure, **fields: object) -> None:
    """ctypes accepts any attribute, so a field that llama.cpp has renamed would be ignored."""
    for name, value in fields.items():
        if not hasattr(type(settings), name):
            raise changed_interface(f"parameter {name}")
        setattr(settings, name, value)


class _Override(ctypes.Structure):
    """llama_model_tensor_buft_override, which the bindings of 0.3.38 do not declare."""

    _fields_ = (("pattern", ctypes.c_char_p), ("buffer_type", ctypes.c_void_p))


def _experts_in_ram(layers: int) -> "ctypes.Array[_Override]":
    """As --n-cpu-moe does it: llm_add_n_cpu_ffn_overrides in common.h. An empty entry ends it."""
    cpu = _ggml("ggml_backend_cpu_buffer_type", ctypes.c_void_p) if layers else None
    patterns = [rf"blk\.{layer}{EXPERT_TENSORS}".encode() for layer in range(layers)]
    return (_Override * (layers + 1))(*(_Override(pattern, cpu) for pattern in patterns))


class Network:
    """A loaded GGUF file: what llama.cpp calls a model."""

    def __init__(
        self,
        paths: Sequence[Path],
        *,
        vocabulary_only: bool = False,
        layers: Mapping[Device, int] | None = None,
        cpu_experts: int = 0,
        extra_kernels: bool = True,
    ) -> None:
        """`layers` gives the layers on each GPU. The first `cpu_experts` keep experts in RAM."""
        settings = llama_cpp.llama_model_default_params()
        # llama.cpp would take memory even on a GPU that holds no layer.
        layers = {gpu: count for gpu, count in (layers or {}).items() if count}
        self.on_cpu = not layers
        # llama.cpp keeps these pointers.
        self._devices = (ctypes.c_void_p * (len(layers) + 1))(*(x.handle for x in layers), None)
        self._split = (ctypes.c_float * llama_cpp.llama_max_devices())(*layers.values())
        self._overrides = _experts_in_ram(cpu_experts)
        set_fields(
            settings,
            vocab_only=vocabulary_only,
            n_gpu_layers=sum(layers.values()),
            devices=ctypes.cast(self._devices, ctypes.c_void_p),
            # Shares that are whole layers give each GPU exactly that many.
            tensor_split=self._split,
            tensor_buft_overrides=ctypes.cast(self._overrides, ctypes.c_void_p),
            use_extra_bufts=extra_kernels,
            # With mmap, the weights that llama.cpp repacks would be in memory twice.
            load_mode=llama_cpp.LLAMA_LOAD_MODE_NONE,
        )
        _errors.clear()
        self.handle = llama_cpp.llama_model_load_from_file(bytes(paths[0]), settings)
        if not self.handle:
            raise _load_failure(paths[0].name, first_error())

    @property
    def can_rewind(self) -> bool:
        """Whether a sequence can go back to an earlier token. A recurrent state cannot."""
        handle = self.handle
        return not (
            llama_cpp.llama_model_is_recurrent(handle) or llama_cpp.llama_model_is_hybrid(handle)
        )


def _load_failure(name: str, reason: str) -> LocalbenchError:
    if "not within the file bounds" in reason:
        return gguf_header.cut_off(name)
    if "alloc" in reason.lower() or "out of memory" in reason:
        return LocalbenchError(
            f"{name} does not fit in the free memory ({reason}). Use a smaller level, or in "
            "engine_args lower n_gpu_layers or raise n_cpu_moe."
        )
    return InputError(
        f"llama-cpp-python {llama_cpp.__version__} cannot load {name}: {reason}. A new "
        "architecture needs a newer llama-cpp-python, and a file made for a fork of llama.cpp "
        "needs that fork's server; otherwise download the file again."
    )


class Threads:
    """How many threads compute: for one token, and for a batch."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        names, cores = ("n_threads", "n_threads_batch"), hardware.usable_cores()
        self.counts = [int(arguments.get(name, cores)) for name in names]
        if b"OPENMP = 1" in llama_cpp.llama_print_system_info():
            spin_only_on_free_cores(max(self.counts))
        elif cores > 1 and not arguments.keys() & names:
            # Without OpenMP, as on a Mac, ggml's threads spin with no limit. Only fewer can help.
            watch_free_cores(lambda free: self._use(min(cores, max(1, free))))

    def _use(self, count: int) -> None:
        self.counts = [count, count]


class Context:
    """A KV cache that all sequences share. It has one cell for each token."""

    def __init__(
        self,
        network: Network,
        cells: int,
        sequences: int,
        arguments: Mapping[str, Any],
        outputs: int = 0,
        *,
        full_windows: bool = True,
        threads: Threads | None = None,
    ) -> None:
        """Raises `MemoryError` if llama.cpp cannot create it."""
        settings = llama_cpp.llama_context_default_params()
        cores = hardware.usable_cores()
        set_fields(settings, n_ubatch=MICRO_BATCH, n_threads=cores, n_threads_batch=cores)
        for name, value in arguments.items():
            if name == "flash_attn":
                set_fields(settings, flash_attn_type=int(value))
            elif name in ("type_k", "type_v"):
                set_fields(settings, **{name: CACHE_TYPES[value][0]})
            elif name not in MODEL_ARGUMENTS:
                set_fields(settings, **{name: value})
        set_fields(
            settings,
            n_ctx=cells,
            n_seq_max=sequences,
            n_outputs_max=max(outputs, sequences),
            n_batch=max(settings.n_ubatch, sequences),
            # This lets sequences share the cells of a prefix.
            kv_unified=True,
            swa_full=full_windows,
        )
        _errors.clear()
        self._handle = llama_cpp.llama_init_from_model(network.handle, settings)
        if not self._handle:
            raise MemoryError(first_error())
        self.cells, self.sequences = llama_cpp.llama_n_ctx(self._handle), sequences
        self.micro_batch = llama_cpp.llama_n_ubatch(self._handle)
        self.can_rewind = network.can_rewind
        self._threads = threads
        self._window = llama_cpp.llama_model_n_swa(network.handle)
        self._copy = np.empty(0, np.uint8)
        self.on_cpu = network.on_cpu
        self._memory = llama_cpp.llama_get_memory(self._handle)
        self._batch = llama_cpp.llama_batch_init(settings.n_batch, 0, 1)
        vocabulary = llama_cpp.llama_model_get_vocab(network.handle)
        self._logit_count = llama_cpp.llama_vocab_n_tokens(vocabulary)

    def decode(self, entries: Sequence[tuple[int, int, int, bool]]) -> bool:
        """Each entry is (sequence, position, token, whether its logits are wanted).

        Returns False, and changes nothing, if the cache has no room.
        """
        batch = self._batch
        batch.n_tokens = len(entries)
        for index, (sequence, position, token, wanted) in enumerate(entries):
            batch.token[index], batch.pos[index], batch.logits[index] = token, position, wanted
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, sequence
        if self._threads:
            llama_cpp.llama_set_n_threads(self._handle, *self._threads.counts)
        _errors.clear()
        status = llama_cpp.llama_decode(self._handle, batch)
        if status not in (0, _NO_ROOM):
            raise LocalbenchError(
                f"llama.cpp failed as it computed: {first_error()}. If memory ran out, lower "
                "--parallel or use a smaller level."
            )
        return bool(status == 0)

    def logits(self, entry: int) -> NDArray[np.float32]:
        """Valid until the next `decode`."""
        pointer = llama_cpp.llama_get_logits_ith(self._handle, entry)
        return np.ctypeslib.as_array(pointer, (self._logit_count,))

    def all_logits(self, rows: int) -> NDArray[np.float32]:
        """Those of all the entries that wanted them, without a copy."""
        pointer = llama_cpp.llama_get_logits(self._handle)
        return np.ctypeslib.as_array(pointer, (rows, self._logit_count))

    def can_resume(self, sequence: int, length: int) -> bool:
        """llama.cpp reuses cells that have left a sliding window, even when others are free."""
        oldest = llama_cpp.llama_memory_seq_pos_min(self._memory, sequence)
        return bool(not self._window or 0 <= oldest <= max(0, length - self._window))

    def copy(self, source: int, target: int, length: int) -> None:
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def truncate(self, sequence: int, length: int) -> bool:
        return bool(llama_cpp.llama_memory_seq_rm(self._memory, sequence, length or -1, -1))

    def defragment(self, sequences: Sequence[int]) -> None:
        """Make each sequence's cells contiguous. The sequences must fit without sharing cells."""
        sizes = [llama_cpp.llama_state_seq_get_size(self._handle, x) for x in sequences]
        if sum(sizes) > _LARGEST_COPY:
            return
        if sum(sizes) > len(self._copy):
            # The buffer is kept, because allocating it takes several times as long as the copy.
            self._copy = np.empty(min(2 * sum(sizes), _LARGEST_COPY), np.uint8)
        starts = accumulate(sizes, initial=self._copy.ctypes.data)
        parts = [
            (self._handle, ctypes.cast(start, ctypes.POINTER(ctypes.c_uint8)), size, sequence)
            for start, size, sequence in zip(starts, sizes, sequences, strict=False)
        ]
        if all(llama_cpp.llama_state_seq_get_data(*part) for part in parts):
            llama_cpp.llama_memory_clear(self._memory, False)
            if not all(llama_cpp.llama_state_seq_set_data(*part) for part in parts):
                raise LocalbenchError(f"llama.cpp lost its cache: {first_error()}. Run again.")

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, True)

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._handle)
