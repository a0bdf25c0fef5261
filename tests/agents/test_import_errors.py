"""What the importer refuses, and where it says so."""

import random

import pytest
import yaml

from fsmgen.compiler import analyse
from fsmgen.diagnostics import Report
from fsmgen.importers.agent_service import import_agent_service
from tests.agents.importing import HELPDESK, one_state

TEXT = HELPDESK.read_text()


def findings(text):
    report = Report("agent.yaml")
    spec = import_agent_service(text, report)
    assert (spec is None) == report.failed
    return report.diagnostics


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "type: get_message",
            "type: code_execution",
            "unsupported node type `code_execution`",
        ),
        ("path: add", "path: os.system", "the allow-list has no function `os.system`"),
        (
            "internal.WikipediaSearch",
            "internal.shell",
            "unsupported tool `internal.shell`",
        ),
        (
            "WikipediaSearch }",
            "WikipediaSearch, init_kwargs: { a: 1 } }",
            "unsupported key `a`",
        ),
        (
            "{ jinja_template_str: \"'",
            "{ jinja_template_path: \"'",
            "key `jinja_template_path`",
        ),
        ("{{ value | trim }}", "{% include 'x' %}", "cannot read other templates"),
        (
            "handles {{ text }}",
            "handles {{ txet }}",
            "the template has no input `txet`",
        ),
        ("operator: equals", "operator: matches", "unsupported operator `matches`"),
        (
            "logical_operator: ANY",
            "logical_operator: XOR",
            "unsupported logical operator",
        ),
        (
            "greater_than, reference_var: 2",
            "equals, reference_var: two",
            "never equals",
        ),
        ("greater_than, reference_var: 2", "greater_than", "needs a `reference_var`"),
        ("value: ticket", "value: tikcet", "there is no state `tikcet`"),
        (
            "starting_node: triage",
            "starting_node: nowhere",
            "there is no state `nowhere`",
        ),
        ("rule: motto", "rule: moto", "no input, state key or node is called `moto`"),
        ("log: longer", "log: shorter", "this state has no node `shorter`"),
        ("- name: prompt", "- name:  rules", "two nodes are called `rules`"),
        ("role: system", "role: boss", "unsupported role `boss`"),
        ("type: ShortText", "type: InputImageDir", "unsupported input type"),
        ("default: low", "default: none", "not among the potential values"),
        ("max_tokens: 5", "max_tokens: many", "expected a number from 1"),
        (
            "temperature: 0",
            "llm_model_instance: x",
            "unsupported key `llm_model_instance`",
        ),
        ("done_string:", "auto_aggregatator_config:", "key `auto_aggregatator_config`"),
        ("motto: Be kind.", "tickets: 1", "`tickets` is given twice"),
        ("motto: Be kind.", "motto: .inf", "not a usable float"),
        (
            "motto: Be kind.",
            "motto: !!python/object/apply:os.getcwd []",
            "unsupported YAML tag",
        ),
        ("motto: Be kind.", "motto: &a [*a]", "names nothing that ends before it"),
        ("motto: Be kind.", "motto: a: b", "invalid YAML"),
        ("motto: Be kind.", "motto: é\x07", "invalid YAML"),
        ("motto: Be kind.", 'motto: "\\ud800"', "invalid YAML"),
        (
            "motto: Be kind.",
            "motto: " + "[" * 50 + "]" * 50,
            "nested more than 48 deep",
        ),
        ("motto: Be kind.", "motto: " + "[" * 100_000, "nest"),
        ("  advise:", '  "a\\nb":', "must be printable"),
    ],
    ids=lambda each: each[:20],
)
def test_each_fault_is_named_with_its_line(old, new, message):
    found = findings(TEXT.replace(old, new, 1))
    line = TEXT[: TEXT.index(old)].count("\n") + 1
    assert line in [each.span.line for each in found if message in each.message]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Nothing.\n", "the file is empty"),
        ("- a\n", "expected a map"),
        ("plan: []\n", "not a state machine"),
        ("machine: {}\n", "`starting_node` is missing"),
        (TEXT + "---\n" + TEXT, "here is another"),
        (
            TEXT.replace("text: request }", "text: team.output }", 1),
            "need each other's output",
        ),
        (
            TEXT.replace("done_string: finished", "done_string: ticket"),
            "cannot be a state too",
        ),
        (
            "starting_node: a\nmachine:\n"
            "  a: {workflow_config: {workflow: []}, next_node: {default: a}}",
            "from `a` the machine loops",
        ),
        (ALIAS_BOMB, "with its aliases written out"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 30}]", "with its aliases written out"),
        (TEXT.replace("Be kind.", "x" + "\u200b" * 900_000), "the spec would be over"),
        ("#" * 2_000_001, "over 2,000,000 characters"),
    ],
    ids=lambda each: each[:20],
)
def test_faults_of_the_whole_file(text, message):
    [finding] = findings(text)
    assert message in finding.message


def test_one_run_names_every_unsupported_node():
    assert len(findings(TEXT.replace("type: jinja", "type: retriever"))) == 2


def test_reading_stops_after_a_hundred_faults():
    states = "".join(f"  s{number}: {{}}\n" for number in range(500))
    assert len(findings(f"starting_node: s0\nmachine:\n{states}")) == 100


def test_a_key_in_the_file_is_neither_copied_nor_quoted():
    report = Report("agent.yaml")
    text = "egp_api_key_override: sk-secret\n" + TEXT
    assert "sk-secret" not in import_agent_service(text, report)
    [warning] = report.diagnostics
    assert warning.message == "`egp_api_key_override`, on line 1, is not used"
    assert warning.span.line != 1


def places(data):
    keys = (
        data
        if isinstance(data, dict)
        else range(len(data)) if isinstance(data, list) else ()
    )
    for key in keys:
        yield data, key
        yield from places(data[key])


def test_a_damaged_file_gives_findings_or_a_valid_spec():
    dice = random.Random(6)
    document = yaml.safe_load(TEXT)
    everywhere = list(places(document))
    values = [
        None,
        [],
        {},
        -1,
        1.5,
        True,
        "",
        "log",
        "tickets",
        "request",
        [[]],
        {"a": {}},
    ]
    for _ in range(100):
        holder, key = dice.choice(everywhere)
        original, holder[key] = holder[key], dice.choice(values)
        text = yaml.dump(document, Dumper=yaml.CSafeDumper)
        holder[key] = original
        report = Report("agent.yaml")
        spec = import_agent_service(text, report)
        assert (
            report.failed if spec is None else not analyse(spec, "a.fsm").failed
        ), text


@pytest.mark.parametrize(
    ("old", "new"), [("  log: []", "\tlog: []"), (": triage", ":\xa0triage")]
)
def test_an_invisible_character_is_pointed_out(old, new):
    [finding] = findings(TEXT.replace(old, new, 1))
    assert "tab or no-break space" in finding.hint


def test_a_number_is_not_compared_with_a_list():
    test = {"condition_input_var": "x", "operator": "equals", "reference_var": [1]}
    cases = [{"condition": test, "value": "end"}]
    [finding] = findings(one_state(inputs={"x": {"type": "number"}}, cases=cases))
    assert "never equals" in finding.message
