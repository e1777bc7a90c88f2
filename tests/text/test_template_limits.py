"""A template that runs away is stopped, and a long conversation is not."""

import json
import resource
import subprocess

import pytest
import templates
from driver import ROOT, run

# Small enough for the limits, so that each case is stopped at a step of its own.
START = "{% set big = 'a' * 1000000 %}{% set n = namespace(v=big, l=[big]) %}"


def repeated(body):
    return "{% for i in range(99999) %}{% for j in range(99999) %}" + body + "{% endfor %}" * 2


GROWING = [
    "n.v + n.v",
    "n.v ~ n.v",
    "n.v * 2",
    "'%s%s' % (n.v, n.v)",
    "'{0}{0}'.format(n.v)",
    "[n.v, n.v] | join",
    "[n.v, n.v]",
    "{'a': n.v, 'b': n.v}",
    "[n.v]",
    "namespace(v=n.v)",
    "cycler([n.v])",
    "n",
    "(n.v ~ '\"') | tojson",
]
HUGE = [
    "'a' * 99999999" + " ~ 'a' * 99999999" * 50,
    "([1] * 9999999999) | list",
    "big.replace('a', big)",
    "[big] | map('replace', 'a', big) | list",
    "big.join(big)",
    "big | join(big)",
    "big.replace('a', 'a\\n') | indent(big)",
    "range(99999) | list | tojson(indent=big)",
    "range(99999) | list | tojson(separators=(big, big))",
    "'a'.ljust(999999, big)",
    "'%9999999999d' % 1",
    "'{:9999999999}'.format(1)",
    "('{0}' * 99999).format(big)",
    "[1] | batch(9999999999, 0)",
    "[[1]] | map('slice', 9999999999) | list",
    "([big] * 99999) | string",
    "raise_exception([big] * 99999)",
    "big.strip('b' * 999999 ~ 'a')",
]
SLOW = ["big | length", "'b' in big", "big == n.v", "big[1:]", "big.count('b')", "big is lower"]
RUNAWAYS = [
    *(repeated(f"{{% set n.v = {value} %}}") for value in GROWING),
    *(f"{{{{ {value} }}}}" for value in HUGE),
    *(repeated(f"{{% if {value} %}}{{% endif %}}") for value in SLOW),
    repeated("{% set n.l = n.l + n.l %}"),
    repeated("{% set n.v %}{{ n.v }}{{ n.v }}{% endset %}"),
    repeated("{% for letter in big %}{% break %}{% endfor %}"),
    repeated("{{ big }}"),
    repeated("text " * 1000),
    "{% block b %}" + repeated("text " * 1000) + "{% endblock %}",
    "{% macro f(s) %}{{ f(s ~ s) }}{% endmacro %}{{ f(big) }}",
    repeated(""),
]


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


@pytest.mark.parametrize("source", RUNAWAYS, ids=lambda source: source.split("99) %}")[-1][:40])
def test_a_runaway_is_stopped_within_a_gigabyte(source):
    request = json.dumps({"source": START + source, "variables": {}}).encode()
    program = ROOT / "build/bin/play_script"
    output = subprocess.check_output(program, input=request, timeout=120, preexec_fn=limit_memory)
    assert "The chat template was stopped" in json.loads(output)["refusal"]


def test_a_template_too_deep_to_compile_is_refused():
    [answer] = templates.ask({"source": "{{ a" + " ~ a" * 200000 + " }}", "variables": {}})
    assert "too large" in answer["refusal"]


@pytest.mark.parametrize("condition", ["true", "messages[0].content != 'Hello'"])
def test_a_runaway_ends_the_run_with_one_error(condition, tiny, problems, out, tmp_path):
    file = tmp_path / "template.jinja"
    doubling = repeated("{% set n.v = n.v + n.v %}")
    file.write_text(f"{START}{{% if {condition} %}}{doubling}{{% endif %}}")
    result = run(problems, out, 2, model=tiny, chat_template=file)
    assert result.stderr.count("The chat template was stopped") == 1
    rows = out / "rollouts.jsonl"
    assert not rows.exists() or not rows.read_text()


@pytest.mark.parametrize(("turns", "letters"), [(2001, 200), (3, 10_000_000)])
def test_a_long_conversation_is_within_the_limits(turns, letters):
    source = (
        "{% set n = namespace(text='') %}{% for m in messages %}"
        "{% set n.text = n.text + m.role + (m.content | trim).split('</think>')[-1] %}"
        "{{ messages[loop.index:] | length }}{% endfor %}{{ n.text }}{{ messages | tojson }}"
    )
    messages = [{"role": "user", "content": "a" * letters}] * turns
    [answer] = templates.ask({"source": source, "variables": {"messages": messages}})
    is_same = answer == {"text": templates.render(source, messages)}
    assert is_same, answer.get("refusal")
