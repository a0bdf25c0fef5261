import pytest

from fsmgen.agents.templates import TemplateFailed, render, variables_of


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ name | upper }} <{{ name.title() }}>", "ADA <Ada>"),
        ("{% for n in ns %}{{ loop.index }}:{{ n * 2 }} {% endfor %}", "1:6 2:2 "),
        ("{{ ns | map('string') | sort | join('+') }}={{ 2 ** 2 % 5 }}", "1+3=4"),
        ("{{ '-'.join(name.split('d')) | replace('a', 'o') ~ '!' }}", "o-o!"),
        ("{% for k, v in {'a': 1}.items() %}{{ k }}{{ v }}{% endfor %}", "a1"),
        ("{% macro m(x) %}[{{ x }}]{% endmacro %}{{ m(other | default(0)) }}", "[0]"),
        (
            "{{ ns | tojson }} {{ 2.345 | round(1) }} {{ 'a\nb' | indent(1) }}",
            "[3, 1] 2.3 a\n b",
        ),
        ("{{ '%.2f' | format(ns | sum) }} {{ '%3s' % name.isdigit() }}", "4.00 False"),
        (
            "{% set s = namespace(n=1) %}{% set s.n = 2 %}{{ s.n }}{{ s }}",
            "2<Namespace>",
        ),
        ("{{ trap }}", "{{ 1 + 1 }}"),
    ],
)
def test_ordinary_templates_work(template, text):
    assert (
        render(template, {"name": "ada", "ns": [3, 1], "trap": "{{ 1 + 1 }}"}) == text
    )


@pytest.mark.parametrize(
    "template",
    [
        "{{ name.__class__.__mro__ }}",
        "{{ name['__class__'] }}",
        "{{ [name] | map(attribute='__class__') | join }}",
        "{{ '{0.__class__}'.format(name) }}",
        "{{ cycler.__init__.__globals__ }}",
        "{{ ns.append(1) }}",
        "{{ missing }}",
        "{{ name * 10 ** 12 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ name.ljust(10 ** 12) }}",
        "{{ '%999999999999s' % name }}",
        "{{ '%*s' | format(10 ** 12, name) }}",
        "{{ '%(a)999999999999s' | format(a=name) }}",
        "{{ [ns, ns] | sum(start=[]) }}",
        "{{ name | indent(10 ** 12) }}",
        "{{ '' | indent(10 ** 12) }}",
        "{{ ns | tojson(10 ** 12) }}",
        "{{ 5 | round(10 ** 12, 'ceil') }}",
        "{{ (name * 99999) | replace('a', name * 99999) }}",
        "{{ (name * 99999).join(name * 99999) }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n-1) }}{{ m(n-1) }}{% endif %}{% endmacro %}{{ m(40) }}",
        "{% set n = 99 %}" + "{% set n = n * n %}" * 40,
        "{% set name = name ~ name %}" * 40,
        "{% set ns = [ns, ns] %}" * 40 + "{{ ns }}",
        "{% set name %}{{ name }}{{ name }}{% endset %}" * 40,
    ],
)
def test_escapes_and_bombs_are_stopped(template, monkeypatch):
    monkeypatch.setattr("fsmgen.agents.templates.MAX_CHARACTERS", 1_500_000)
    with pytest.raises(TemplateFailed, match=r"failed: \S"):
        render(template, {"name": "ada", "ns": [3, 1]})


@pytest.mark.parametrize(
    "template",
    ["{% include 'secrets.txt' %}", "{{ x | attr('y') }}", "{{ x", "{{" + "(" * 999],
)
def test_some_are_refused_before_they_run(template):
    with pytest.raises(TemplateFailed, match="refused"):
        variables_of(template)
