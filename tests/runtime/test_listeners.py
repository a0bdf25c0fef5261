import logging

import pytest

from fsmgen.runtime import LogSteps, Runner
from tests.runtime.machines import Recorder, fail


def test_a_listener_gets_one_record_a_step(shop, clock):
    steps = []
    runner = Runner(
        shop, Recorder(), shop.start(), clock=clock, listeners=[steps.append]
    )
    idle = runner.state
    runner.send(shop.PayEvent())
    unpaid = runner.send(shop.OrderEvent(5))
    runner.run_for(3600)
    start, ignored, ordered, expired = steps
    assert (start.cause, start.event, start.target) == ("start", None, idle)
    assert ignored.ignored == shop.refusal(idle, shop.PayEvent())
    assert (ordered.source, ordered.target, ordered.ignored) == (idle, unpaid, None)
    assert (ordered.event, ordered.effects) == (shop.OrderEvent(5), idle.order(5)[1])
    assert (expired.cause, expired.time, expired.id) == ("timer", 3600, runner.id)


def test_a_failing_listener_is_logged_and_harms_nothing(door, caplog):
    actions, steps = Recorder(), []
    runner = Runner(door, actions, door.start(), listeners=[fail, steps.append])
    runner.send(door.OpenEvent())
    assert (actions.names, len(steps)) == (["creak", "light"], 2)
    assert "a listener of <Runner of Door in Open> raised" in caplog.text


def test_logging_gives_names_and_no_data(shop, caplog):
    caplog.set_level(logging.INFO, "fsmgen.steps")
    runner = Runner(shop, Recorder(), shop.start(), id="o-1", listeners=[LogSteps()])
    for event in (
        shop.OrderEvent(4111),
        shop.NoteEvent("hunter2"),
        shop.OrderEvent(4111),
    ):
        runner.send(event)
    assert caplog.messages[:3] == [
        "Shop 'o-1' start: in Idle",
        "Shop 'o-1' order: Idle -> Unpaid [greet, bill]",
        "Shop 'o-1' note: deferred in Unpaid",
    ]
    assert caplog.messages[3].startswith("Shop 'o-1' order: ignored: ")
    assert caplog.records[1].fsmgen["target"] == "Unpaid"
    everything = caplog.text + str([record.fsmgen for record in caplog.records])
    assert "4111" not in everything and "hunter2" not in everything


def test_each_step_is_a_span_under_the_callers(door):
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import (
        InMemorySpanExporter,
    )

    from fsmgen.runtime.otel import TraceSteps

    provider, exporter = sdk.TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    runner = Runner(door, Recorder(), door.start(), listeners=[TraceSteps(provider)])
    with provider.get_tracer("test").start_as_current_span("request"):
        with pytest.raises(ZeroDivisionError):
            runner.send(door.DivideEvent(0))
        runner.send(door.OpenEvent())
    _, divided, opened, request = exporter.get_finished_spans()
    assert (opened.name, opened.parent) == ("Door open", request.context)
    assert opened.attributes["fsmgen.source"] == "Shut"
    assert opened.attributes["fsmgen.jobs"] == ("creak", "light")
    assert opened.status.is_ok and not divided.status.is_ok
    assert divided.attributes["error.type"] == "ZeroDivisionError"
