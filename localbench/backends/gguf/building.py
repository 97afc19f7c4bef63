"""Building a GGUF file of a checkpoint: merge its adapter, convert, quantize, and cache."""

import re
import subprocess
import sys
from pathlib import Path

from localbench import wording
from localbench.backends import crashes, merging, threads
from localbench.backends.gguf import converter, imatrix
from localbench.backends.heartbeat import waiting_for
from localbench.errors import InputError, LocalbenchError
from localbench.events import Emit, Notice
from localbench.files import (
    building_once,
    cache_folder,
    digest,
    free_disk,
    read_json,
    remember,
    without_home,
)
from localbench.models import gguf_header, hardware, levels, weights
from localbench.models.model import Model

# In a small model, rows that do not divide into a level's blocks get a wider type.
_FALLBACK_BITS = 9


class BuiltFile:
    def __init__(self, model: Model) -> None:
        self._model, self._base = model, model.checkpoints[0]
        self._level = str(model.identity["quantization"])
        stored = weights.stored_dtype(self._base.settings("config.json"))
        # The converter writes the checkpoint's own precision, so that only quantizing rounds.
        exact = levels.UNQUANTIZED.get(stored or "", "BF16")
        self._first_level = self._level if self._level in levels.UNQUANTIZED.values() else exact
        self._imatrix = [str(model.options.imatrix)] if model.identity.get("imatrix") else []
        self.path = self._path_of(self._level)
        # The unquantized file that it is made from.
        self.source = self._path_of(self._first_level)

    def source_size(self) -> int:
        """The temporary disk space for converting. An adapter is first merged into a copy."""
        merged = self._base.weights_size() * (len(self._model.checkpoints) > 1)
        size = int(self._size(levels.BITS[self._first_level]) + merged)
        return 0 if self.source.exists() else size

    def check(self) -> None:
        """Raise if it could not be built or run here. Needs no weights on disk."""
        model = self._model
        if missing := [name for name in converter.PACKAGES if not hardware.installed_version(name)]:
            raise InputError(
                f"Converting {model.name} to GGUF needs {', '.join(missing)}. Install with "
                f"`pip install {' '.join(missing)}`, or use a repository of GGUF files."
            )
        if len(model.checkpoints) > 1:
            merging.check(model)
        if not any(checkpoint.has_tokenizer for checkpoint in model.checkpoints):
            raise weights.no_tokenizer(model.name)
        for path in self._imatrix:
            imatrix.read(Path(path).expanduser())
        sizes: list[float] = [self.source_size()]
        if self._level != self._first_level:
            sizes.append(self._size(_FALLBACK_BITS))
        if (need := sum(sizes) + model.download_size()) > (free := free_disk(self.path)):
            raise LocalbenchError(
                f"Building {model.name} needs up to {wording.size(need)} of disk while it lasts, "
                f"and {without_home(cache_folder())} has {wording.size(free)} free. Make room, "
                "or point LOCALBENCH_CACHE at a larger disk."
            )

    def run(self, emit: Emit) -> None:
        script = converter.script(emit)
        with waiting_for(building_once(self.path), emit) as scratch:
            if not scratch:
                return
            emit(Notice(f"Building {self._model.name}, once, as {without_home(self.path)}"))
            made = self.source
            if not made.exists():
                made, kind = scratch / "converted.gguf", self._first_level.lower()
                source = self._gather(scratch)
                flags = [*converter.flags(source), "--outtype", kind, "--outfile", made]
                self._tool("convert", script, source, *flags)
                if len(self._model.checkpoints) > 1:
                    self._require_own_output_layer(source, made)
            if self._level != self._first_level:
                source, made = made, scratch / "quantized.gguf"
                self._step("quantize", source, made, self._level, *self._imatrix)
            made.replace(self.path)
            remember("gguf-names", digest(self.path.name), self._model.description)

    def _gather(self, scratch: Path) -> Path:
        """A folder with what the converter should read, and nothing else."""
        base, model = self._base, self._model
        folder = scratch / re.sub(r"[^\w.-]", "-", base.origin.rpartition("/")[2] or "model")
        if len(model.checkpoints) > 1:
            merging.merge(model, folder)
        else:
            merging.gather(base, folder, base.own_files(), trusted=model.spec.trust_remote_code)
        return folder

    def _require_own_output_layer(self, merged: Path, converted: Path) -> None:
        """For some architectures, the converter drops an output layer without saying so."""
        tied = read_json(merged / "config.json").get("tie_word_embeddings", True)
        if not tied and "output.weight" not in gguf_header.read_file(converted).layout:
            raise InputError(
                f"{self._model.checkpoints[1].origin} makes the output layer differ from the "
                "embeddings, and llama.cpp has one matrix for both in this architecture. Leave the "
                "level out, to run it on transformers; for a GGUF file, train without lm_head and "
                "embed_tokens."
            )

    def _step(self, name: str, *arguments: object) -> None:
        self._tool(name, "-P", "-m", "localbench.backends.gguf.steps", name, *arguments)

    def _tool(self, verb: str, *arguments: object) -> None:
        """Run Python in a process of its own, so that its memory is free before the model loads."""
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env=threads.environment(spin=False),
        )
        if not done.returncode:
            return
        print(done.stdout, file=sys.stderr, flush=True)
        if advice := crashes.advice(done.returncode):
            raise LocalbenchError(
                f"Cannot {verb} {self._model.name} for llama.cpp: the process crashed "
                f"({crashes.describe(done.returncode)}): {wording.last_line(done.stdout)}. {advice}"
            )
        if done.returncode < 0:
            reason = "the process was killed, most likely for want of memory"
        else:
            reason = wording.last_line(done.stdout)
        has_code = any(name.endswith(".py") for name in self._base.sizes)
        untrusted = has_code and not self._model.spec.trust_remote_code
        raise InputError(
            f"Cannot {verb} {self._model.name} for llama.cpp: {reason}. "
            + ("It brings Python code, which runs only with --trust-remote-code. " * untrusted)
            + "A new architecture or tokenizer needs a newer llama-cpp-python; without a level, "
            "the model runs on transformers."
        )

    def _size(self, bits: float) -> float:
        if weights.quantization_method(self._base):
            # Most of it is experts that keep their size at every level.
            return self._base.weights_size()
        return weights.size_at(self._base, "bfloat16") * bits / 16

    def _path_of(self, level: str) -> Path:
        identity = self._model.identity
        names = ("revision", "adapter", "converter", "corrected")
        key = digest(*(identity[name] for name in names if name in identity))
        if self._imatrix and level == self._level:
            key = digest(key, identity["imatrix"])
        return cache_folder() / "gguf" / f"{key[:20]}-{level}.gguf"
