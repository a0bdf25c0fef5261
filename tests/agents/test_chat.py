"""`fsmgen chat`."""

import io
import os
import pty
import subprocess
import sys

import pytest
import yaml

from fsmgen.cli.main import main
from tests.agents.importing import (
    HELPDESK,
    ROOT,
    SEARCH_CHAT,
    function,
    node,
    one_state,
    scales_own_file,
)
from tests.agents.scripted import (
    FALL_SILENT,
    calls,
    delta,
    event,
    failure,
    plain,
    says,
    stream,
    streams,
)

COMMAND = [sys.executable, "-m", "fsmgen", "chat"]


@pytest.fixture
def chat(monkeypatch, capsys, tmp_path):
    def run(file, typed, *options):
        if isinstance(file, str):
            text, file = file, tmp_path / "agent.yaml"
            file.write_text(text)
        monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BytesIO(os.fsencode(typed)))
        )
        status = main(["chat", str(file), *map(str, options)])
        return (status, *capsys.readouterr())

    return run


def said(body):
    return [each["content"] for each in body["messages"][1:]]


def test_scales_file_searches_and_remembers(chat, configured, monkeypatch):
    monkeypatch.delenv("OPENAI_MODEL")
    monkeypatch.setenv("SEARXNG_URL", configured.url)
    configured.will(
        calls(
            ("google_search", {"query": "Turing"}),
            ("wikipedia_search", {"query": "Turing"}),
        ),
        plain({"results": []}),
        plain(
            {"pages": [{"key": "T", "title": "Alan Turing", "excerpt": "Born 1912"}]}
        ),
        streams("A mathe", "matician."),
        streams("In 1912."),
    )
    status, out, _ = chat(scales_own_file(), "Who was Turing?\nBorn when?\n")
    assert (status, out) == (0, "A mathematician.\nIn 1912.\n")
    last = configured.bodies[-1]
    assert last["model"] == "gpt-4o"
    roles = " ".join(each["role"] for each in last["messages"])
    assert roles == "system user assistant tool tool assistant user"
    assert "Born 1912" in said(last)[3]


def test_a_stored_conversation_resumes_from_the_yaml_or_the_spec(
    chat, configured, tmp_path
):
    store = ["--store", tmp_path / "chats.db"]
    configured.will(streams("Hi, Zoë."), streams("Zoë."), streams("No idea."))
    chat(SEARCH_CHAT, "\ufeffI am Zoë\r\n\r\n", *store)
    status, out, err = chat(ROOT / "specs/search_chat.fsm", "Who am I?", *store)
    assert (status, out) == (0, "Zoë.\n") and "resuming" in err
    assert said(configured.bodies[1]) == ["I am Zoë", "Hi, Zoë.", "Who am I?"]
    chat(SEARCH_CHAT, "Who am I?", *store, "--id", "other")
    assert said(configured.bodies[2]) == ["Who am I?"]


def test_an_answer_streams_and_survives_a_kill(chat, configured, tmp_path):
    store = ["--store", str(tmp_path / "chats.db")]
    configured.will(stream(delta(content="Hel"), FALL_SILENT), streams("Hello."))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, SEARCH_CHAT, *store], **pipes) as process:
        process.stdin.write(b"Hi\n")
        process.stdin.flush()
        shown = process.stdout.read(3)
        process.kill()
    assert shown == b"Hel"
    assert chat(SEARCH_CHAT, "", *store)[:2] == (0, "Hello.\n")
    assert said(configured.bodies[1]) == ["Hi"]


def test_a_terminal_gets_a_prompt(configured, tmp_path):
    configured.will(streams("Hello."))
    file = tmp_path / "once.yaml"
    text = SEARCH_CHAT.read_text().replace("default: research", "default: end")
    file.write_text(text + "done_string: end\n")
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "dumb"}
    process = subprocess.Popen(
        [*COMMAND, file], stdin=theirs, stdout=theirs, env=environment
    )
    os.close(theirs)
    # Closing the terminal ends the process, should the test fail.
    with process, open(ours, "r+b", buffering=0) as terminal:
        for expected, keys in [(b"question> ", b"Hi\r"), (b"Hello.", b"")]:
            seen = b""
            while expected not in seen:
                seen += terminal.read(1000)
            terminal.write(keys)
        assert process.wait() == 0
    assert said(configured.bodies[0]) == ["Hi"]


def test_a_failed_turn_is_reported_and_leaves_no_trace(chat, configured):
    broken = stream(delta(content="Hel"), event({"error": {"message": "Overloaded"}}))
    configured.will(broken, streams("Fine\x1b[2J."))
    status, out, err = chat(SEARCH_CHAT, "One\nTwo\n")
    assert (status, out) == (1, "Hel\nFine[2J.\n")
    assert "`findings` failed" in err and "Overloaded" in err
    assert said(configured.bodies[1]) == ["Two"]


def test_an_unconfigured_search_is_left_out_with_a_note(chat, configured):
    configured.will(streams("Hello."))
    status, _, err = chat(SEARCH_CHAT, "Hi\n", "--timeout", "inf")
    assert status == 0 and "SERPER_API_KEY or SEARXNG_URL" in err
    [tool] = configured.bodies[0]["tools"]
    assert tool["function"]["name"] == "wikipedia_search"


@pytest.mark.parametrize("stored", [False, True])
def test_several_states_with_every_kind_of_node(chat, configured, tmp_path, stored):
    dialogue = [
        (["Holidays?"], [says(" HR "), streams("Ask ", "HR.")]),
        (["Printer", "twelve", "", "12", "never", "12", "high"], [says("IT\n")]),
        (["thanks"], [says("HR"), failure(400)]),
        (["Again", "7", ""], [says("HR")]),
        (["bye", "unread"], [says("HR")]),
    ]
    configured.will(*(each for _, answers in dialogue for each in answers))
    typed = "\n".join(line for lines, _ in dialogue for line in lines)
    options = ["--store", tmp_path / "chats.db"] * stored
    status, out, err = chat(HELPDESK, typed, "--model", "mine", *options)
    assert out.splitlines() == [
        "Ask HR.",
        "#2 high, room 12: Printer (user)",
        "#4 low, room 7: Again (user)",
    ]
    for note in (
        "`room` is refused",
        "`urgency` is refused",
        "`advice` failed",
        "has ended",
    ):
        assert note in err
    assert status == 1 and not configured.script
    assert configured.bodies[0] == {
        "model": "mine",
        "messages": [{"role": "user", "content": "Which team handles 'Holidays?'?"}],
        "max_tokens": 5,
        "temperature": 0,
        "stop": ["."],
    }
    assert configured.bodies[1]["messages"][0] == {
        "role": "system",
        "content": "Be kind.",
    }


def test_a_loop_that_never_asks_the_user_is_stopped(chat, configured):
    text = one_state(
        node("out", "generation", {}, input_prompt="p"), inputs={}, initial={"p": "Go."}
    )
    configured.will(*[streams("More.")] * 9)
    status, out, err = chat(text, "", "--max-calls", 3)
    assert (status, out) == (1, "More.\n" * 3) and "--max-calls" in err


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (node("out", "jinja", {}, value="n"), "is a loop endless?"),
        (function("out", "add", {"a": "n", "b": 1}, n="n"), "does not come to rest"),
    ],
    ids=["tasks", "statements"],
)
def test_an_endless_loop_that_asks_no_model_is_stopped(chat, step, message):
    never = {"condition_input_var": "n", "operator": "is_null"}
    text = one_state(
        step, inputs={}, initial={"n": 0}, cases=[{"condition": never, "value": "end"}]
    )
    status, _, err = chat(text, "")
    assert status == 1 and message in err


def test_a_reply_that_repeats_the_end_of_a_streamed_answer_is_shown(chat, configured):
    text = one_state(
        node("long", "generation", {}, input_prompt="x"),
        node("out", "jinja", {"output_template": "{{ t[-2:] }}"}, t="long.output"),
    )
    configured.will(streams("It is 42"))
    assert chat(f"streaming_nodes: [long]\n{text}", "Hi\n")[1] == "It is 42\n42\n"


def test_an_id_without_a_store_is_refused(chat):
    status, _, err = chat(SEARCH_CHAT, "Remember me\n", "--id", "ada")
    assert status == 2 and "--store" in err


def test_searches_and_their_failures_are_shown(chat, configured):
    asks = calls(("wikipedia_search", {"query": "Ada"}))
    asks.parts[0] = asks.parts[0].replace(b"null", b'"Let me see."', 1)
    configured.will(asks, failure(403), streams("No idea."))
    status, out, err = chat(SEARCH_CHAT, "Hi\n")
    assert (status, out) == (0, "Let me see.\nNo idea.\n")
    assert "wikipedia_search: Ada" in err and "wikipedia_search failed" in err


def test_a_stored_conversation_that_has_ended_takes_no_more(chat, tmp_path):
    text = one_state().replace("default: main", "default: end")
    store = ["--store", tmp_path / "chats.db"]
    assert chat(text, "Bye\n", *store)[0] == 0
    status, _, err = chat(text, "Hello?\n", *store)
    assert status == 1 and "has ended" in err and "--id" in err
    assert chat(text, "", *store, "--id", "")[0] == 2


def test_input_that_is_not_utf8_is_refused(chat):
    status, _, err = chat(one_state(), "Zo\udceb\n")
    assert status == 1 and "not UTF-8" in err


def test_an_agent_without_a_model_needs_none(chat):
    assert chat(one_state(function("out", "upper", {"s": "s"}, s="x")), "hi\n") == (
        0,
        "HI\n",
        "",
    )


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (SEARCH_CHAT, "ollama pull"),
        (ROOT / "specs/planner.fsm", "a chat cannot give it: `ask_for_approval`"),
        (ROOT / "missing.yaml", "cannot read"),
        ("plan: []", "agent.yaml:1:1: error: this is not a state machine"),
    ],
    ids=["no model", "another spec", "no file", "a plan"],
)
def test_what_cannot_run_says_why(chat, file, message):
    status, out, err = chat(file, "Hi\n")
    assert (status, out) == (1, "") and message in err


def shows(template, **inputs):
    return node("out", "jinja", {"output_template": template}, **inputs)


def ends_if(subject, operator, reference):
    test = {"condition_input_var": subject, "operator": operator}
    return [{"condition": {**test, "reference_var": reference}, "value": "end"}]


def test_inputs_are_read_in_the_files_order(chat):
    inputs = {
        "a": {"type": "string", "default": "A"},
        "b": {"type": "array", "default": [1]},
        "c": {"type": "string"},
    }
    text = one_state(shows("{{a}} {{b}} {{c}}", a="a", b="b", c="c"), inputs=inputs)
    assert chat(text, "x\n[2]\nz\n\n\nw\n")[:2] == (0, "x [2] z\nA [1] w\n")


def test_messages_are_typed_as_text_or_json(chat):
    text = one_state(
        shows("{{ x[0].role }}: {{ x[0] }}", x="x"), inputs={"x": {"type": "Messages"}}
    )
    typed = '[{"role": "system", "content": "Hi"}]\n[1] Hello\n'
    assert chat(text, typed)[:2] == (0, "system: Hi\nuser: [1] Hello\n")


def test_a_stripped_answer_streams_stripped(chat, configured):
    configured.will(streams("\n", " A ", " ", "B\n", "\n"))
    ask = node("out", "generation", {"strip_whitespace": True}, input_prompt="x")
    assert chat(one_state(ask), "Hi\n")[1] == "A  B\n"


def test_a_condition_sees_the_answer_and_not_the_search_results(chat, configured):
    tools = [{"name": "internal.WikipediaSearch"}]
    ask = node("out", "tool_generation", {"tools": tools}, messages="x")
    configured.will(
        calls(("wikipedia_search", {"query": "Goodbye"})),
        plain({"pages": [{"key": "G", "title": "Goodbye"}]}),
        streams("A song."),
        streams("Goodbye!"),
    )
    text = one_state(ask, cases=ends_if("out.output", "contains", "Goodbye"))
    assert chat(text, "One\nTwo\nThree\n")[:2] == (0, "A song.\nGoodbye!\n")


@pytest.mark.parametrize("number", ["08", "+7", "5.5"])
def test_only_a_number_is_greater_than_a_number(chat, number):
    text = one_state(shows("{{x}}", x="x"), cases=ends_if("x", "greater_than", "5"))
    assert chat(text, f"many\n-09\n{number}\n1\n")[1] == f"many\n-09\n{number}\n"


def test_the_node_that_runs_last_replies(chat):
    early = function("early", "operator.add", {"a": "x", "b": "!"}, x="x")
    assert (
        chat(one_state(shows("<{{e}}>", e="early.output"), early), "Hi\n")[1]
        == "<Hi!>\n"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one_state(function("out", "len", {"obj": "x"})), "has no input `x`"),
        (
            one_state(initial={"log": [{"role": "user", "content": [], "name": "A"}]}),
            "this message is not supported",
        ),
    ],
    ids=["a kwarg", "a message"],
)
def test_a_mistake_does_not_pass_as_data(chat, text, message):
    status, _, err = chat(text, "Hi\n")
    assert status == 1 and message in err


def test_a_conversation_that_no_longer_fits_its_file_says_what_to_do(chat, tmp_path):
    store = ["--store", tmp_path / "chats.db"]
    chat(one_state(), "Hi\n", *store)
    status, _, err = chat(one_state(name="renamed"), "Hi\n", *store)
    assert status == 1 and "the file that began it" in err


def test_a_template_prints_new_messages_as_their_answer(chat, configured):
    configured.will(says("Hello."))
    ask = node("new", "tool_generation", {}, messages="x")
    text = one_state(ask, shows("{{ new }} ({{ new[0].role }})", new="new.output"))
    assert chat(text, "Hi\n")[1] == "Hello. (assistant)\n"


def test_a_failure_returns_to_the_state_that_took_the_input(chat, configured):
    def state(step, then, *inputs):
        asks = {name: {"type": "string"} for name in inputs}
        return {
            "workflow_config": {"user_input": asks, "workflow": [step]},
            "write_to_state": {"prompt": "out"},
            "next_node": {"default": then},
        }

    machine = {
        "meet": state(shows("I am {{ x }}", x="x"), "answer", "x"),
        "talk": state(shows("{{ x }}?", x="x"), "answer", "x"),
        "answer": state(node("out", "generation", {}, input_prompt="prompt"), "talk"),
    }
    configured.will(failure(400), streams("Hi."), failure(400), streams("Because."))
    text = yaml.safe_dump({"starting_node": "meet", "machine": machine})
    chat(text, "Ada\nAda\nWhy\nWhy\n")
    prompts = [each["messages"][0]["content"] for each in configured.bodies]
    assert prompts == ["I am Ada", "I am Ada", "Why?", "Why?"]
