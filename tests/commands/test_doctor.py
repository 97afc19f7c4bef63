from pathlib import Path

from localbench.models import hardware


def findings(cli):
    return {found["topic"]: found for found in cli("doctor", "--json").json["findings"]}


def test_doctor_shows_the_hardware_the_engines_and_the_default_judge(cli):
    text = cli("doctor").stdout
    assert all(word in text for word in ("cores", "transformers", "openai", "default judge"))


def test_doctor_says_how_to_get_a_missing_engine(cli, monkeypatch):
    assert findings(cli)["hf: (transformers)"]["ok"]
    monkeypatch.setattr(hardware, "installed_version", lambda _: None)
    found = findings(cli)["hf: (transformers)"]
    assert not found["ok"]
    assert found["remedy"].startswith("pip install torch")


def test_doctor_finds_a_mistake_in_the_config(cli):
    Path("models.yaml").write_text("modles: {}")
    assert "Did you mean 'models'?" in findings(cli)["config"]["detail"]
