"""Where Jinja2 and Python differ from the template library, rollmark follows them."""

import pytest
import templates

VARIABLES = {
    "text": " Añb, 数学,c \n",
    "lines": "a\n\nb\n",
    "items": ["it's", 1, 1e-07, 2.0, True, None],
    "table": {"b": 1, "a": [1e16, "é"], "items": None},
    "people": [{"name": "b", "age": 2}, {"name": "A", "age": 1}, {"name": "c"}],
    "nothing": None,
}
EXPRESSIONS = """
'' ~ items ~ table ~ items[2] ~ nothing ~ missing ~ true
items | trim ~ items | upper ~ table | lower ~ items | replace("'", '"') ~ items | capitalize
items | join('|') ~ [items, table] | join ~ people | join(',', attribute='name')
[table] | join(attribute='a.1') ~ items | join(1)
'%s and %s' | format(items, 1e-07) ~ '%d %.2f %5s %%' | format(3, 0.5, 'a')
'%s=%s' % ('a', items) ~ '%s' % 'b' ~ (items[1] * 7) % -3 ~ -7 % 3 ~ -7 // 2
(1, 'a') ~ (1,) ~ () ~ [(1, (2, 3))] ~ ((1, 2) + (3,)) ~ (1) ~ (1, 2) | tojson ~ (1, 2)[-1]
table | items | list ~ table.items() | list ~ table | dictsort ~ text.partition(',')
'%s' % items ~ '%s' % [1] ~ '%s %s' % (1, [2]) ~ 7 % -3 ~ 'a' ~ ['b', none] ~ (1 in (1, 2))
'{} {}'.format(items, 1e16)
'<\\'"&/>' + 'x' | safe + '<' ~ '|' ~ ('<' | safe + '>' | safe) ~ ('<' | safe ~ '>')
'<\\'"&/>' | e ~ '<' | safe | escape ~ items | safe ~ (table | tojson + '<')
lines | indent ~ lines | indent(2, true) ~ lines | indent(1, blank=true) ~ lines | indent('> ')
'' | indent(first=true) ~ 'a' | indent(width=3, first=true)
text.find('学') ~ text.rfind(',') ~ text.index('b') ~ text.find(',', 5) ~ text.find('z')
text[text.find('数'):] ~ text[::-1] ~ text[-3:] ~ text | length ~ text[2] ~ items[1:3] ~ items[9]
text.rsplit(',', 1) ~ text.split(',', 1) ~ text.split() ~ text.split(None, 1) ~ text.rsplit(',')
text.split(',', maxsplit=1) ~ text.split(sep=',') ~ lines.splitlines()
text.partition(',') | list ~ text.rpartition(',') | list ~ text.partition('z') | list
text.removeprefix(' A') ~ text.removesuffix('\\n') ~ text.strip(' \\nA') ~ text.count(',')
text.startswith((' A', 'x')) ~ text.endswith('c') ~ '7'.zfill(3) ~ 'a'.ljust(3) ~ 'a'.rjust(3, '.')
''.isdigit() ~ ''.isspace() ~ 'a1'.islower() ~ 'A_B'.isupper() ~ ''.isalpha() ~ 'ab'.count('')
"it's a_b c-d".title() ~ "it's a_b c-d" | title ~ 'aB c' | capitalize
items.index(1) ~ items.count(None) ~ table.get('z', 1) ~ table.keys() | list ~ table['items']
table | dictsort | map('first') | list ~ table | list ~ table.copy() ~ table | items | list | length
people | selectattr('age', 'defined') | map(attribute='name') | sort | list
people | map(attribute='age', default=0) | sum ~ people | sort(attribute='name') | first
people | rejectattr('age') | list ~ items | select('string') | list
missing | default('d') ~ '' | default('d', true) ~ nothing | default('d') ~ missing | list
missing | trim ~ missing | string ~ nothing | string ~ missing | join ~ missing | items | list
nothing | selectattr('a') | list ~ nothing | map('upper') | list
(text is iterable) ~ (table is sequence) ~ (true is number) ~ (true is integer) ~ (1 is float)
(missing is none) ~ (missing is iterable) ~ (raise_exception is callable) ~ (text is callable)
('a' in missing) ~ ('a' in table) ~ (1 in items) ~ (1 == 1.0) ~ (true == 1) ~ ('' or 0 or 'x')
3 / 2 ~ 4 / 2 ~ 2 ** 70 ~ 'a' * 3 ~ [1] * 2 ~ ('3' | int + 'x' | int + '2.7' | int) ~ 'x' | float
2.5 | round ~ 2.567 | round(2) ~ 2.1 | round(0, 'ceil') ~ 3 | round ~ nothing | int(4)
table | tojson(indent=2, sort_keys=true) ~ table | tojson(ensure_ascii=true) ~ [] | tojson(indent=2)
table | tojson(true) ~ table | tojson(false, 1) ~ table | tojson(indent='\\t')
table | tojson(separators=(',', ':')) ~ table | tojson(indent=0) ~ {1: 2, none: 3} | tojson
'one two three four five' | truncate(length=12) ~ 'a' | center(4)
'aXbXc' | replace('X', '-', 1) ~ 'xxaxx' | trim('x') ~ text | first ~ text | last ~ text | reverse
strftime_now('%-d %B %Y %A %H:%M %j') ~ dict(a=1) ~ range(5, 0, -2) | list ~ (items + [1])
""".strip().splitlines()
STATEMENTS = [
    "{% for (a, (b, c)) in [(1, (2, 3))] if(a, b) %}{% set (d, e) = (b, c) %}{{ e }}{% endfor %}",
    "{% for c in 'añ' %}{{ c }}{{ loop.last }}{{ loop.revindex }}{{ loop.length }}{% endfor %}",
    "{% for i in items if i %}{{ loop.last }}{{ loop.cycle(1, 2) }}{% else %}none{% endfor %}",
    "{% for i in range(5) %}{% if i == 1 %}{% continue %}{% elif i == 3 %}{% break %}{% endif %}"
    "{{ i }}{% endfor %}",
    "{% set a, b = 1, 2 %}{% set c %} x {% endset %}{% filter trim %}{{ c }}{% endfilter %}{{ b }}",
    "{% set n = namespace(a=1) %}{% for i in [1, 2] %}{% set n.a = n.a + i %}{% set z = i %}"
    "{% endfor %}{{ n.a }}{{ z }}",
    "{% macro f(a, b='<') %}{{ a }}{{ b }}{% endmacro %}{{ f(1) + '<' }}{{ f(b=2, a=3) | length }}",
    "{% for i in [[1, [2]], 3] recursive %}{{ loop(i) if i is iterable else i }}{% endfor %}",
    "{% set comma = joiner(',') %}{% for i in [1, 2] %}{{ comma() }}{{ i }}{% endfor %}",
    "a\n  {% raw %}\n{{ b }}\n  {% endraw %}\nc\n  {# d #}\ne {%+ if true +%}\nf{% endif %}\n\n",
    "{% generation %}{% raw %}{% generation %}{% endraw %}{{ '{% generation %}' }}"
    "{% endgeneration %}",
    "{% macro f(a, b) %}{{ a * b }}{% endmacro %}{{ f(*[2, 3]) }}{{ f(2, *['a']) }}"
    "{{ f(**{'a': 2, 'b': 1.5}) }}{{ 7 // 2 * -2 ** 2 * true }}{{ 1 < items[1] + 1 < 3 }}",
    "{{ 'a' 'b' }}{{ '\\u00e9\\x41\\d' }}{{ 'a' if false }}{{ people.0.name }}{{ 1_000 }}",
]
FAULTS = [
    "{{ 'a' + nothing }}",
    "{{ 'a' + 1 }}",
    "{{ 'a' + missing }}",
    "{{ missing.name }}",
    "{{ nothing | length }}",
    "{{ text | items | list }}",
    "{{ text.index('z') }}",
    "{{ items.append(1) }}",
    "{{ missing | tojson }}",
]


def ours(source):
    return templates.ask({"source": source, "variables": VARIABLES})[0]


@pytest.mark.parametrize("source", [f"{{{{ {text} }}}}" for text in EXPRESSIONS] + STATEMENTS)
def test_text_equals_that_of_transformers(source):
    assert ours(source) == {"text": templates.render(source, [], **VARIABLES)}


@pytest.mark.parametrize("source", FAULTS)
def test_what_fails_in_transformers_fails_here(source):
    with pytest.raises(Exception):  # noqa: B017
        templates.render(source, [], **VARIABLES)
    assert "refusal" in ours(source)
