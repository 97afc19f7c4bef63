"""A local model's reasoning, in the markers that its template or its schema shows."""

from dataclasses import replace

import pytest
from support.calls import Speaker

from localbench.backends.calls.published import Published
from localbench.backends.gguf import converter
from localbench.backends.protocol import Message, Request

ASKED = Request((Message("user", "Sum?"),), 200)
THINKING = replace(ASKED, thinking=True, reasoning_budget=200)


def template(assistant, prompt=""):
    return (
        "{% for m in messages %}{% if m.role == 'assistant' %}<|assistant|>"
        f"{assistant}"
        "{% else %}<|user|>{{ m.content }}{% endif %}<|done|>{% endfor %}"
        f"{{% if add_generation_prompt %}}<|assistant|>{prompt}{{% endif %}}"
    )


PLAIN = template("{{ m.content }}")
IN_A_FIELD = "{% if m.thinking %}<mull>{{ m.thinking }}</mull>{% endif %}{{ m.content }}"
IN_BLOCKS = (
    "{% if m.content is string %}{{ m.content }}{% else %}{% for b in m.content.blocks %}"
    "{{ '<|in|>' + b.text + '<|out|>' if b.type == 'thoughts' else b.text }}{% endfor %}{% endif %}"
)
TWO_MESSAGES = (
    "{% if m.reasoning %}<|aside|>{{ m.reasoning }}<|done|><|assistant|>{% endif %}"
    "<|aloud|>{{ m.content }}"
)
IN_PROSE = "{% if m.reasoning_content %}{{ m.reasoning_content }}\n[VERDICT]\n{% endif %}"
# Each template, with what its model writes before and after its reasoning.
FORMS = {
    "a field": (template(IN_A_FIELD), "<mull>", "</mull>"),
    "opened by the prompt": (template(IN_A_FIELD, "<mull>\n"), "", "</mull>"),
    "blocks": (template(IN_BLOCKS), "<|in|>", "<|out|>"),
    "two messages": (template(TWO_MESSAGES), "<|aside|>", "<|done|><|assistant|><|aloud|>"),
    "prose": (template(IN_PROSE + "{{ m.content }}", "Let me see:\n"), "", "\n[VERDICT]\n"),
    "instructions": (
        "Write your answer after 'Here is my response:'." + PLAIN,
        "Here is my thought process:",
        "Here is my response:",
    ),
}


@pytest.mark.parametrize("request_", [ASKED, THINKING])
@pytest.mark.parametrize("form", FORMS)
def test_reasoning_in_the_templates_own_markers_is_set_apart(form, request_):
    source, opening, closing = FORMS[form]
    reply = Speaker(source).says(f"{opening}Hm.{closing}4<|done|>more", request_)
    assert (reply.reasoning, reply.text, reply.cut_off) == ("Hm.", "4", False)


@pytest.mark.parametrize("form", FORMS)
def test_reasoning_that_is_cut_off_is_no_answer(form):
    source, opening, _ = FORMS[form]
    reply = Speaker(source).says(opening + "Hm. " * 99, ASKED)
    assert (reply.reasoning[:3], reply.text, reply.cut_off) == ("Hm.", "", True)


@pytest.mark.parametrize("form", FORMS)
def test_reasoning_is_closed_at_its_budget(form):
    source, opening, _ = FORMS[form]
    model = Speaker(source)
    budget = len(model.encode(opening)) + 3
    reply = model.says(f"{opening}Hm.4", replace(THINKING, reasoning_budget=budget))
    assert (reply.reasoning, reply.text) == ("Hm.", "4")


def test_with_thinking_off_the_prompt_leads_to_the_answer():
    def ending(form):
        prompt = Speaker(FORMS[form][0]).template.prompt(replace(ASKED, thinking=False))
        return prompt.rpartition("<|assistant|>")[2]

    assert ending("opened by the prompt") == "<mull>\n</mull>"
    assert ending("two messages") == "<|aloud|>"
    assert Speaker(FORMS["two messages"][0]).says("<|aloud|>4", ASKED).text == "4"


def test_a_response_schema_gives_the_markers():
    schema = {"fields": {"thinking": {"open": ["<|hm|>\n", "<|ah|>"], "close": "<|so|>"}}}
    model = Speaker(PLAIN, Published(schema=schema))
    for opening in ("<|hm|>", "<|ah|>"):
        reply = model.says(f"{opening}Hm.<|so|>4", ASKED)
        assert (reply.reasoning, reply.text) == ("Hm.", "4")


@pytest.mark.parametrize("schema", [None, {"fields": []}, {"fields": {"thinking": {"open": 1}}}])
def test_a_model_that_shows_no_markers_has_none(schema):
    assert Speaker(PLAIN, Published(schema=schema)).template.markers == ()


def test_the_effort_reaches_the_template_or_is_recorded_as_left_out():
    request = replace(THINKING, reasoning_effort="low")
    takes_it = Speaker("Effort: {{ reasoning_effort }}." + PLAIN)
    assert takes_it.template.prompt(request).startswith("Effort: low.")
    assert takes_it.says("4", request).adaptations == ()
    assert Speaker(PLAIN).says("4", request).adaptations == ("reasoning_effort left out",)


@pytest.mark.slow
def test_reasoning_is_read_back_from_the_published_templates_that_llama_cpp_ships():
    folder = converter.script(lambda _: None).parent / "models" / "templates"
    fields = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), "Let us add.")
    messages = [{"role": "user", "content": "Sum?"}, {"role": "assistant", "content": "Four."}]
    messages[1] |= fields
    read = []
    for path in sorted(folder.glob("*.jinja")):
        source = path.read_text()
        # A speech model's template uses the field for the name of a language.
        if not any(field in source for field in fields) or "asr_text" in source:
            continue
        model = Speaker(source)
        variables = {"messages": messages, "add_generation_prompt": False, "tools": None}
        whole = model.template._render_tools(variables | {"enable_thinking": True})
        if "Let us add." not in whole:
            continue
        prompt, whole = (x.rpartition("Sum?")[2] for x in (model.template.prompt(THINKING), whole))
        before, thought, after = whole.partition("Let us add.")
        # A prompt that opens the reasoning may differ from the turn as it is rendered later.
        written = before.removeprefix(prompt) if before.startswith(prompt) else ""
        reply = model.says(written + thought + after.partition("Four.")[0] + "Four.", THINKING)
        if (reply.reasoning, reply.text) != ("Let us add.", "Four."):
            # The template closes the block in its prompt unless it is given an effort.
            effort = replace(THINKING, reasoning_effort="high")
            reply = model.says(thought + after.partition("Four.")[0] + "Four.", effort)
        assert (reply.reasoning, reply.text) == ("Let us add.", "Four."), path.stem
        read.append(path.stem)
    assert len(read) >= 30, read
