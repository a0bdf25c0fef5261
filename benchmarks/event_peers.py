"""Each peer, built from a chart. A builder returns None for a chart that it cannot express."""

import json
import re
from typing import Any, Protocol
from xml.etree.ElementTree import Element, SubElement, tostring

from event_shapes import AsyncWork, Contender, Move, Node, Work


def automat(chart: Node) -> Contender | None:
    from automat import TypeMachineBuilder

    if any(node.children for node in chart.children):
        return None

    def input_of(move: Move) -> str:
        return f"{move.event}_allowed" if move.guarded else move.event

    def method(name: str) -> Any:
        def declared(self: Any) -> None: ...

        declared.__name__ = name
        return declared

    moves = [(node, move) for node in chart.children for move in node.moves]
    methods = {input_of(move): method(input_of(move)) for _, move in moves}
    inputs = type(Protocol)("Inputs", (Protocol,), methods)
    builder = TypeMachineBuilder(inputs, Work)
    states = {node.name: builder.state(node.name) for node in chart.children}
    entries = {node.name: node.entry for node in chart.children}

    def attempt(machine: Any, work: Work) -> None:
        work.attempts += 1
        work.actions += 1

    def clear(machine: Any, work: Work) -> None:
        work.attempts = 0

    for node, move in moves:
        register = (
            states[node.name].upon(methods[input_of(move)]).to(states[move.target])
        )
        if entries[move.target] or move.resets:
            register(clear if move.resets else attempt)
        else:
            register.returns(None)

    # automat has no guards, so the caller chooses between two inputs.
    def statement(event: str) -> str:
        if f"{event}_allowed" in methods:
            return f"m.{event}_allowed() if work.attempts < 3 else m.{event}()"
        return f"m.{event}()"

    work = Work()
    machine = builder.build()(work)
    return Contender(
        statement,
        {"m": machine, "work": work},
        lambda _: ([machine.__automat_transitioner__._state.name], work.actions),
    )


def transitions(chart: Node, asynchronous: bool = False) -> Contender | None:
    from transitions import Machine
    from transitions.extensions import HierarchicalMachine
    from transitions.extensions.asyncio import AsyncMachine, HierarchicalAsyncMachine

    if any(node.history for _, node in chart.walk()):
        return None

    def moves_of(parent: Node) -> list[dict[str, Any]]:
        return [
            {
                "trigger": move.event,
                "source": node.name,
                "dest": move.target,
                "conditions": "can_retry" if move.guarded else None,
                "before": "clear" if move.resets else None,
            }
            for node in parent.children
            for move in node.moves
        ]

    def state(node: Node) -> dict[str, Any]:
        config = {"name": node.name, "on_enter": node.entry, "on_exit": node.exit}
        children = [state(child) for child in node.children]
        if node.parallel:
            return config | {"parallel": children}
        if children:
            initial = node.children[0].name
            inside = {"children": children, "transitions": moves_of(node)}
            return config | inside | {"initial": initial}
        return config

    nested = any(node.children for node in chart.children)
    kinds = (
        (AsyncMachine, HierarchicalAsyncMachine)
        if asynchronous
        else (Machine, HierarchicalMachine)
    )
    work = _model(asynchronous)
    kinds[nested](
        work,
        states=[state(node) for node in chart.children],
        transitions=moves_of(chart),
        initial=chart.children[0].name,
        auto_transitions=False,
    )
    return Contender(
        "await m.{}()" if asynchronous else "m.{}()",
        {"m": work},
        lambda _: (_words(work.state), work.actions),
    )


def python_statemachine(chart: Node, asynchronous: bool = False) -> Contender:
    from statemachine.io import create_machine_class_from_definition

    def states(parent: Node) -> dict[str, Any]:
        return {node.name: state(node, parent) for node in parent.children}

    def state(node: Node, parent: Node) -> dict[str, Any]:
        on: dict[str, list[Any]] = {}
        for move in node.moves:
            guard = "can_retry" if move.guarded else None
            action = "clear" if move.resets else None
            details = {"target": move.target, "cond": guard, "on": action}
            on.setdefault(move.event, []).append(details)
        initial = node is parent.children[0] and not parent.parallel
        if initial and parent is chart and asynchronous:
            # The async engine is chosen only where some callback is async.
            on["unused"] = [{"target": node.name, "on": "act"}]
        config = {"initial": initial, "enter": node.entry, "exit": node.exit, "on": on}
        if node.children:
            config |= {"states": states(node), "parallel": node.parallel}
        if node.history:
            default = [{"target": node.children[0].name}]
            config["history"] = {node.history: {"transitions": default}}
        return config

    work = _model(asynchronous)
    machine = create_machine_class_from_definition("Chart", states(chart))(work)
    return Contender(
        "await m.send('{}')" if asynchronous else "m.send('{}')",
        {"m": machine},
        lambda _: ([state.id for state in machine.configuration], work.actions),
        begin="await m.activate_initial_state()" if asynchronous else "pass",
    )


def xstate_statemachine(chart: Node) -> Contender:
    from xstate_statemachine import MachineLogic, SyncInterpreter, create_machine

    def state(node: Node) -> dict[str, Any]:
        config: dict[str, Any] = {"on": {}}
        for move in node.moves:
            details = {"target": "#" + ".".join(("Chart", *chart.path_to(move.target)))}
            details |= {"guard": "can_retry"} if move.guarded else {}
            details |= {"actions": "clear"} if move.resets else {}
            config["on"].setdefault(move.event, []).append(details)
        config |= {"entry": node.entry} if node.entry else {}
        config |= {"exit": node.exit} if node.exit else {}
        if node.children:
            config["states"] = {child.name: state(child) for child in node.children}
            first = node.children[0].name
            config |= {"type": "parallel"} if node.parallel else {"initial": first}
        if node.history:
            config["states"][node.history] = {"type": "history"}
        return config

    work = Work()
    logic = MachineLogic(
        actions={
            "act": lambda *_: work.act(),
            "attempt": lambda *_: work.attempt(),
            "clear": lambda *_: work.clear(),
        },
        guards={"can_retry": lambda *_: work.attempts < 3},
    )
    machine = SyncInterpreter(
        create_machine({"id": "Chart", **state(chart)}, logic=logic)
    )
    machine.start()
    return Contender(
        "m.send('{}')",
        {"m": machine},
        lambda _: (_words(machine.current_state_ids), work.actions),
    )


def sismic(chart: Node) -> Contender:
    from sismic.interpreter import Interpreter
    from sismic.io import import_from_yaml

    def transition(node: Node, move: Move) -> dict[str, str]:
        details = {"event": move.event, "target": move.target}
        # sismic has no order among transitions, so the fallback needs the opposite guard.
        if any(other.guarded for other in node.moves):
            details["guard"] = "work.attempts " + ("< 3" if move.guarded else ">= 3")
        return details | ({"action": "work.clear()"} if move.resets else {})

    def state(node: Node) -> dict[str, Any]:
        config: dict[str, Any] = {"name": node.name}
        config["transitions"] = [transition(node, move) for move in node.moves]
        config |= {"on entry": f"work.{node.entry}()"} if node.entry else {}
        config |= {"on exit": f"work.{node.exit}()"} if node.exit else {}
        children = [state(child) for child in node.children]
        if node.history:
            memory = node.children[0].name
            kind = "shallow history"
            children.append({"name": node.history, "type": kind, "memory": memory})
        if node.parallel:
            config["parallel states"] = children
        elif children:
            config |= {"states": children, "initial": node.children[0].name}
        return config

    work = Work()
    document = {"statechart": {"name": "Chart", "root state": state(chart)}}
    statechart = import_from_yaml(json.dumps(document))
    machine = Interpreter(statechart, initial_context={"work": work})
    machine.execute()
    return Contender(
        "m.queue('{}').execute_once()",
        {"m": machine},
        lambda _: (machine.configuration, work.actions),
    )


def tinyactors(chart: Node, batched: bool = False) -> Contender:
    """Its charts cannot call the application, so an action is a counter in the chart.

    `send` only queues. The queue is run after each event, so that the step has been taken
    as it has after `Runner.send`; or, if `batched`, once a batch, which is faster.
    """
    import tinyactors

    scripts = {"act": "actions += 1", "attempt": "attempts += 1\nactions += 1"}

    def add(parent: Element, node: Node) -> None:
        element = SubElement(
            parent, "parallel" if node.parallel else "state", id=node.name
        )
        for tag, work in (("onentry", node.entry), ("onexit", node.exit)):
            if work:
                SubElement(SubElement(element, tag), "script").text = scripts[work]
        for move in node.moves:
            link = SubElement(
                element, "transition", event=move.event, target=move.target
            )
            if move.guarded:
                link.set("cond", "attempts < 3")
            if move.resets:
                SubElement(link, "assign", location="attempts", expr="0")
        for child in node.children:
            add(element, child)
        if node.history:
            history = SubElement(element, "history", id=node.history)
            SubElement(history, "transition", target=node.children[0].name)

    namespace = "http://www.w3.org/2005/07/scxml"
    root = Element(
        "scxml", xmlns=namespace, version="1.0", datamodel="python", name="c"
    )
    data = SubElement(root, "datamodel")
    for name in ("actions", "attempts"):
        SubElement(data, "data", id=name, expr="0")
    for node in chart.children:
        add(root, node)
    host = tinyactors.Host({"systemID": "benchmark"})
    with tinyactors.compile_charts(
        [("c.scxml", tostring(root, "unicode"))]
    ) as compiled:
        host.add_image(compiled.image)
    session = host.spawn(host.chart("c"))

    def observe(_: object) -> tuple[Any, int]:
        seen: dict[str, Any] = {}
        host.run_until_idle()
        host.actor_state(lambda _, reply: seen.update(reply), session=session)
        host.actor_context(lambda _, reply: seen.update(reply), session=session)
        host.run_until_idle()
        return _words(seen["value"]), seen["variables"]["actions"]

    return Contender(
        "host.send(session, '{}')" + ("" if batched else "; host.run_until_idle()"),
        {"host": host, "session": session},
        observe,
        flush="host.run_until_idle()" if batched else "pass",
    )


def _model(asynchronous: bool) -> Any:
    """A class of its own for a peer that adds attributes, which would slow every `Work`."""
    return type("Model", (AsyncWork if asynchronous else Work,), {})()


def _words(states: object) -> list[str]:
    """The names in any nesting of lists, dicts and joined paths."""
    return re.findall("[A-Za-z]+", str(states))
