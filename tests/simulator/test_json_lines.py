import json
import subprocess
import sys

import pytest

from fsmgen.simulator import BadInput, replay
from tests.runtime.machines import CLOCKWORK, DEADLINE, DOOR, SHOP, machine

ORDER = {"event": "order", "amount": 6}
PAY = {"event": "pay"}


def answers(spec, *lines, **options):
    return list(replay(machine(spec), lines, **options))


def test_one_answer_for_the_start_and_one_for_each_input():
    assert answers(DOOR, '{"event": "open"}', "", '{"event": "open"}') == [
        {"active": ["Shut"], "context": {"opened": 0}, "effects": []},
        {
            "active": ["Open"],
            "context": {"opened": 1},
            "effects": [{"action": "creak"}, {"action": "light", "on": True}],
        },
        {"active": ["Open"], "context": {"opened": 1}, "effects": []},
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("order", "not a line of JSON"),
        (b'{"event": "\xff"}', "not a line of JSON"),
        ('{"event": "\ud800"}', "not a line of JSON"),
        pytest.param("[" * 100_000, "not a line of JSON", id="deep"),
        ('{"advance": NaN}', "not a line of JSON"),
        ('{"advance": 1e999}', "not a line of JSON"),
        ("[]", 'expected {"event"'),
        ("{}", 'expected {"event"'),
        ('{"advance": 1, "and": 2}', 'expected {"event"'),
        ('{"advance": -1}', "not negative"),
        ('{"advance": true}', "number of seconds"),
        ('{"advance": "1"}', "number of seconds"),
        ('{"event": "fly"}', "fly"),
        ('{"event": ["pay"]}', "event"),
        ('{"event": "order"}', "amount"),
        ('{"event": "order", "amount": "6"}', "amount"),
        ('{"event": "pay", "tip": 1}', "tip"),
        ('{"event": "Unpaid.timeout"}', "is a timer"),
        ('{"event": "charge.done", "result": 1}', "not running"),
    ],
)
def test_bad_input_changes_nothing_and_the_run_goes_on(line, message):
    _, before, bad, after = answers(SHOP, ORDER, line, PAY)
    assert message in bad.pop("error")
    assert bad == {**before, "effects": []}
    assert after["active"] == ["Charging"]


def test_the_user_supplies_task_outcomes():
    wrong = {"event": "charge.done", "result": "x"}
    *_, paying, bad, paid = answers(SHOP, ORDER, PAY, wrong, {**wrong, "result": 3})
    assert paying["effects"] == [{"task": "charge", "amount": 6}]
    assert "result" in bad["error"]
    assert paid["effects"] == [{"action": "thank", "receipt": 3}]
    failed = answers(SHOP, ORDER, PAY, {"event": "charge.failed"})[-1]
    assert failed["active"] == ["Declined"]


def test_advance_fires_every_timer_on_the_way():
    lines = [{"event": "beat"}, {"advance": 0.7}, {"advance": 0.1}, {"advance": 59.2}]
    counts = [answer["context"]["count"] for answer in answers(CLOCKWORK, *lines)]
    assert counts == [0, 0, 0, 0, 60]


@pytest.mark.parametrize("event", ["spin", "spin_timer"])
def test_an_endless_chain_is_an_error_and_is_undone(event):
    start, spun, after = answers(CLOCKWORK, {"event": event}, {"event": "watch"})
    assert "did not come to rest" in spun.pop("error")
    assert spun == start
    assert after["active"] == ["Watching"]


def test_a_timer_whose_step_raises_is_an_error():
    last = answers(SHOP, ORDER, {"advance": 4000}, context={"divisor": 0})[-1]
    assert last["active"] == ["Unpaid"]
    assert "Unpaid.timeout raised ZeroDivisionError" in last["error"]


def test_a_value_that_json_cannot_hold_does_not_end_the_run():
    spec = "machine M\ncontext(n: int = 7)\nevent e\nstate A { on e { n = n ** 100 } }"
    _, large, huge = answers(spec, {"event": "e"}, {"event": "e"})
    assert large["context"] == {"n": 7**100}
    assert huge["context"] == {"n": "<int that JSON cannot hold>"}


def test_a_parameter_cannot_hide_the_actions_name():
    spec = 'machine M\naction log(action: str)\nfinal state A { entry { log("x") } }'
    assert answers(spec)[0]["effects"] == [{"action": "log", "action_": "x"}]


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({}, "needs a value for due"),
        ({"due": 5}, "context field due: Expected `datetime`"),
        ({"dew": 5}, "no field dew; its fields are: due"),
    ],
)
def test_the_context_is_checked(context, message):
    with pytest.raises(BadInput, match=message):
        answers(DEADLINE, context=context)


@pytest.fixture
def command(tmp_path):
    def start(spec, *arguments):
        (tmp_path / "m.fsm").write_text(spec)
        line = [sys.executable, "-m", "fsmgen", "run", "m.fsm", *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(line, cwd=tmp_path, **pipes)

    return start


def test_the_command_answers_each_line_as_it_comes(command):
    with command(DOOR, "--json") as process:
        assert json.loads(process.stdout.readline())["active"] == ["Shut"]
        process.stdin.write(b'\xef\xbb\xbf{"event": "divide", "by": 0}\r\n')
        process.stdin.flush()
        error = json.loads(process.stdout.readline())["error"]
        assert error.startswith("m.fsm:11:") and "ZeroDivisionError" in error
        rest, complaints = process.communicate(b'{"event": "open"}')
    assert json.loads(rest)["active"] == ["Open"]
    assert (process.returncode, complaints) == (0, b"")


def test_the_command_takes_a_context_and_a_date(command):
    arguments = [
        "--context",
        '{"due": "2030-01-01T00:01:00Z"}',
        "--now",
        "2030-01-01T00:00Z",
    ]
    process = command(DEADLINE, "--json", *arguments)
    output, _ = process.communicate(b'{"advance": 59}\r{"advance": 1}\r')
    active = [json.loads(line)["active"] for line in output.splitlines()]
    assert active == [["Waiting"], ["Waiting"], ["Late"]]


def test_a_missing_context_field_is_wrong_usage(command):
    process = command(DEADLINE, "--json")
    output, complaints = process.communicate()
    assert (process.returncode, output) == (2, b"")
    assert b"--context" in complaints


def test_a_start_that_raises_ends_the_run(command):
    spec = "machine M\ncontext(n: int = 0)\nfinal state A { entry { n = 1 // n } }"
    process = command(spec, "--json")
    output, _ = process.communicate(b'{"advance": 1}\n')
    assert "start raised ZeroDivisionError" in json.loads(output)["error"]
    assert process.returncode == 1
