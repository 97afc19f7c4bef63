import json
from pathlib import Path

import pytest

from localbench.backends.process import ProcessBackend
from localbench.backends.protocol import Reply

REWARD_MODEL = {"architectures": ["Qwen3ForSequenceClassification"], "id2label": {"0": "LABEL_0"}}


@pytest.fixture
def files_of():
    """Writes a checkpoint that can be identified, and not loaded. By default, a reward model's."""

    def write(name="Reward-Qwen3-0.6B", template="{{ messages }}", **config):
        (folder := Path(name).absolute()).mkdir()
        (folder / "config.json").write_text(json.dumps(REWARD_MODEL | config))
        (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
        # Audits are cached by the weights, and one test must not find the audit of another.
        (folder / "model.safetensors").write_text(str(folder))
        return folder

    return write


class StandIn:
    """A local judge. `reward` takes an answer, and `yes` a prompt."""

    def __init__(self):
        self.asked, self.reward, self.yes = [], None, None

    async def check(self, labels):
        pass

    async def load(self, expected):
        return {}

    async def call(self, method, request):
        assert method == "reward"
        self.asked.append(request)
        return Reply(""), self.reward(request.messages[-1].content)

    async def label_probabilities(self, request, labels):
        self.asked.append(request)
        yes = self.yes(request.messages[-1].content)
        return Reply("", probabilities=dict.fromkeys(labels, 0.0) | {"Yes": yes, "no": 1 - yes})

    async def close(self):
        pass


@pytest.fixture
def stand_in(monkeypatch):
    """Takes the place of every local model's process."""

    async def spawn(model, emit):
        return backend

    backend = StandIn()
    monkeypatch.setattr(ProcessBackend, "spawn", spawn)
    return backend
