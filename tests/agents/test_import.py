"""What imported machines do."""

import subprocess
import sys

import pytest

from fsmgen.agents import Message, Model
from fsmgen.compiler import compile_spec
from tests.agents.importing import (
    HELPDESK,
    ROOT,
    SEARCH_CHAT,
    Running,
    function,
    imported,
    node,
    one_state,
    scales_own_file,
)
from tests.agents.scripted import failure, streams

ANYTHING = {"x": {"type": "unknown"}}
TALK = [{"role": "user", "content": each} for each in "abc"]


def test_the_projects_spec_is_the_import_of_its_example():
    spec = imported(SEARCH_CHAT.read_text(), SEARCH_CHAT.name)
    assert spec == (ROOT / "specs/search_chat.fsm").read_text()


def test_scales_file_imports_unchanged_and_leaves_its_account_out():
    spec = imported(scales_own_file().read_text(), "search_chat.yaml")
    assert 'as "search_chat"' in spec and 'model="openai/gpt-4o"' in spec
    assert "66049ada" not in spec


def test_a_file_saved_on_windows_gives_the_same_spec():
    text = HELPDESK.read_text()
    assert imported("\ufeff" + text.rstrip().replace("\n", "\r\n")) == imported(text)


def test_a_number_or_a_flag_may_stand_in_quotes():
    text = HELPDESK.read_text()
    quoted = text.replace("index: -1", 'index: "-1"').replace(": true", ': "true"')
    assert imported(quoted) == imported(text)


def test_anchors_and_merges_are_written_out():
    text = SEARCH_CHAT.read_text()
    shared = text.replace("{ index: -1 }", "&last { index: -1 }", 1)
    assert imported(
        shared.replace("config: { index: -1 }", "config: { <<: *last }")
    ) == imported(text)


@pytest.mark.parametrize(
    ("index", "order"),
    [(-1, "abcX"), (-2, "abXc"), (0, "Xabc"), (1, "aXbc"), (-9, "Xabc")],
)
def test_insert_messages_counts_gaps(index, order):
    insert = node(
        "all", "insert_messages", {"index": index}, messages="talk", new_messages="x"
    )
    agent = Running(one_state(insert, initial={"talk": TALK}, write={"talk": "all"}))
    agent.hears("X")
    assert "".join(each.content for each in agent.runner.state.context.talk) == order


@pytest.mark.parametrize(
    ("index", "said"), [(0, "a"), (-1, "c"), (3, "one: IndexError")]
)
def test_get_message(index, said):
    get = node("one", "get_message", {"index": index}, messages="talk")
    assert Running(one_state(get, initial={"talk": TALK})).hears("") == [said]


def test_create_messages_takes_literals_lists_and_pairs():
    configs = [
        {"role": "system", "content": "Literal."},
        {"role_value_pairs": [{"user": "questions"}, {"assistant": "answers"}]},
    ]
    create = node(
        "all",
        "create_messages",
        {"message_configs": configs},
        questions="x",
        answers="known",
    )
    initial = {"known": ["A1"], "talk": []}
    agent = Running(
        one_state(create, inputs=ANYTHING, initial=initial, write={"talk": "all"})
    )
    assert agent.hears(["Q1", "Q2"]) == ["Q2"]
    assert [(each.role, each.content) for each in agent.runner.state.context.talk] == [
        ("system", "Literal."),
        ("user", "Q1"),
        ("assistant", "A1"),
        ("user", "Q2"),
    ]


FUNCTIONS = [
    ("concatenate", {"list1": "v", "list2": [3]}, [1, 2], "[1,2,3]"),
    ("operator.add", {"a": "v", "b": 0.5}, "2", "2.5"),
    ("get", {"data": "v", "key": "k"}, {"k": "found"}, "found"),
    ("get", {"data": "v", "key": 7}, [], ""),
    ("len", {"obj": "v"}, [1, 2], "2"),
    ("str.upper", {"text": "v"}, "é", "É"),
    ("json.loads", {"s": "v"}, '{"a": [1]}', '{"a":[1]}'),
    ("json.loads", {"s": "v"}, '{"a": ', "out: DecodeError"),
    ("int", {"x": "v"}, " 12 ", "12"),
]


@pytest.mark.parametrize(("path", "kwargs", "given", "said"), FUNCTIONS)
def test_the_allowed_functions(path, kwargs, given, said):
    text = one_state(function("out", path, kwargs, v="x"), inputs=ANYTHING)
    assert Running(text).hears(given) == [said]


def test_a_function_may_use_an_earlier_one():
    specs = {
        "number": {"path": "int", "kwargs": {"x": "text"}},
        "twice": {"path": "add", "kwargs": {"a": "number", "b": "number"}},
        "ignored": {"path": "len", "kwargs": {"x": "text"}},
    }
    config = {"return_key": "twice", "function_specs": specs}
    assert Running(one_state(node("out", "processor", config, text="x"))).hears(
        "21"
    ) == ["42"]


CONDITIONS = [
    ("string", "contains", "c", "cat", "dog"),
    ("string", "is_in", "concatenate", "cat", "dog"),
    ("string", "is_in", [1, "b"], "1", "2"),
    ("string", "equals", 5, "5", "5.0"),
    ("string", "greater_than", 9, "10", "many"),
    ("string", "bool", None, "a", ""),
    ("string", "is_null", None, ..., "a"),
    ("integer", "less_than", 2.5, 2, 3),
    ("integer", "is_in", [1, 2], 2, 3),
    ("boolean", "equals", False, False, True),
    ("array", "contains", 2, [1, 2], None),
    ("array", "has_duplicates", None, [{"a": 1}, {"a": 1}], [1, 2]),
    ("unknown", "is_null", None, None, 0),
    ("unknown", "less_than", "b", "a", [1]),
    ("integer", "equals", "3", 3, 4),
    ("string", "is_in", ["a", None], "a", "b"),
    ("unknown", "equals", 1, "1", "2"),
    ("unknown", "is_in", [1, "b"], "1", 2),
    ("unknown", "contains", "b", TALK[1], TALK[0]),
    ("unknown", "equals", "b", TALK[1], TALK[0]),
]


def case(subject, operator, reference):
    condition = {
        "condition_input_var": subject,
        "operator": operator,
        "reference_var": reference,
    }
    return {"condition": condition, "value": "end"}


@pytest.mark.parametrize(("type", "operator", "reference", "true", "false"), CONDITIONS)
def test_each_operator(type, operator, reference, true, false):
    agent = Running(
        one_state(inputs={"x": {"type": type}}, cases=[case("x", operator, reference)])
    )
    agent.hears(false)
    assert not agent.runner.halted
    if true is not ...:
        agent.hears(true)
        assert agent.runner.state.NAME == "end"


def test_an_optional_input_that_is_left_out_is_null():
    optional = {"x": {"type": "integer", "required": False}}
    agent = Running(one_state(inputs=optional, cases=[case("x", "is_null", None)]))
    agent.hears(0)
    assert not agent.runner.halted
    agent.hears()
    assert agent.runner.halted


def joined(first, second):
    kwargs = {"list1": "a", "list2": "b"}
    return function("out", "concatenate", kwargs, a=first, b=second)


@pytest.mark.parametrize(
    ("type", "given"), [("integer", 7), ("Message", Message("user", "Hi"))]
)
def test_an_empty_list_is_a_conversation_only_if_it_gets_messages(type, given):
    agent = Running(
        one_state(
            joined("items", "x"),
            inputs={"x": {"type": type}},
            initial={"items": []},
            write={"items": "out", "last": "x"},
        )
    )
    agent.hears(given)
    agent.hears(given)
    assert agent.runner.state.context.items == [given, given]
    assert agent.runner.state.context.last is not None


@pytest.mark.parametrize(
    ("start", "step"),
    [
        ("ab", joined("kept", "kept")),
        ("", joined("kept", "fixed")),
        ([{"role": "system", "content": "Hi"}], joined("kept", "kept")),
        ("", function("out", "str", {"v": "v"}, v={"key": "kept"})),
    ],
    ids=["doubled", "appended to", "system messages", "escaped"],
)
def test_a_value_that_keeps_growing_fails_its_node(start, step, monkeypatch):
    monkeypatch.setattr("fsmgen.agents.nodes.MAX_VALUE_BYTES", 1000)
    text = one_state(
        step,
        inputs={},
        initial={"kept": start, "fixed": "x" * 100},
        write={"kept": "out"},
        cases=[case("kept", "is_null", None)],
    )
    assert Running(text).actions.said[-1] == "out: ValueError"


def test_a_key_that_changes_its_type_or_has_no_start_is_untyped():
    made = node(
        "made",
        "create_messages",
        {"message_configs": [{"role": "user", "content": "x"}]},
        x="x",
    )
    old = function("old", "str", {"v": "v"}, v="number")
    agent = Running(
        one_state(
            made, old, initial={"number": 1}, write={"number": "made", "new": "made"}
        )
    )
    assert [*agent.hears("a"), *agent.hears("b")] == ["1", "user: a"]
    assert agent.runner.state.context.new == [{"role": "user", "content": "b"}]


def test_a_change_of_type_may_run_down_a_long_chain_of_keys():
    steps = [function(f"f{n}", "add", {"a": "v", "b": 1}, v=f"k{n}") for n in range(9)]
    initial = {"k0": 0.5} | {f"k{n + 1}": 0 for n in range(9)}
    write = {f"k{n + 1}": f"f{n}" for n in range(9)}
    agent = Running(one_state(*steps, initial=initial, write=write))
    assert [agent.hears("")[0] for _ in range(9)][-2:] == ["8", "9.5"]


HOSTILE = [
    '"); import os #',
    "'''\"\"\"\\",
    "}\nfinal state X {",
    "{x} \u2028 \x1b[2J \x00",
    "import",
    "None",
    "Message",
    "context",
    "reply",
    "user_input",
    "Waiting",
    "2 énigmes",
    "名前",
]


def named_everywhere(name):
    made = node(
        name,
        "create_messages",
        {"message_configs": [{"role": "user", "content": name}]},
    )
    shown = node("shown", "jinja", {}, value=name)
    return one_state(
        made,
        shown,
        name=name if name.isprintable() else "main",
        inputs={name: {"type": "string"}},
        initial={name: name, "talk": []},
        write={"talk": name},
        cases=[case(name, "equals", name)],
    )


@pytest.mark.parametrize("name", HOSTILE)
def test_any_name_or_text_stays_text(name):
    agent = Running(named_everywhere(name))
    assert agent.hears(name) == [name]
    assert agent.runner.halted
    assert agent.runner.state.context.talk[0].content == name


def test_imported_specs_have_no_warning_and_no_type_error(tmp_path):
    cases = [
        case(type, operator, reference) for type, operator, reference, *_ in CONDITIONS
    ]
    everything = one_state(
        *(function(f"f{n}", *each[:2], v="array") for n, each in enumerate(FUNCTIONS)),
        inputs={type: {"type": type} for type, *_ in CONDITIONS},
        cases=cases,
    )
    texts = [HELPDESK.read_text(), everything]
    for number, text in enumerate(texts):
        compilation = compile_spec(imported(text), "agent.fsm")
        assert not compilation.diagnostics
        (tmp_path / f"agent_{number}.py").write_text(compilation.draft.text)
    # From the project's root, mypy finds its cache of httpx and the standard library.
    command = [sys.executable, "-m", "mypy", "--strict", *tmp_path.glob("*.py")]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_retry_config_tries_the_node_again(configured):
    retry = {"tries": 2, "delay": 0, "exceptions": ["RateLimitError"]}
    text = one_state(
        node("out", "generation", {"retry_config": retry}, input_prompt="x")
    )
    configured.will(
        failure(429), streams("Yes."), failure(429), failure(429), failure(500)
    )
    with Model(retries=0) as model:
        agent = Running(text, model)
        said = [agent.hears("Well?")[0] for _ in range(3)]
    assert said == ["Yes.", "out: RateLimited", "out: Unavailable"]
    assert len(configured.requests) == 5


def test_a_long_conversation_is_cut_to_what_the_model_takes(configured):
    too_long = failure(400, code=400, type="exceed_context_size_error")
    configured.will(streams("x" * 500), too_long, streams("Short."), too_long, too_long)
    with Model() as model:
        agent = Running(SEARCH_CHAT.read_text(), model)
        agent.hears("First")
        assert agent.hears("Second") == ["Short."]
        assert agent.hears("x" * 5000) == ["findings: ContextTooLong"]
    assert [each["role"] for each in configured.bodies[2]["messages"]] == [
        "system",
        "user",
    ]
