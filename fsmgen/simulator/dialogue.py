"""The interactive session, apart from its terminal: a line in, rows out."""

from collections.abc import Iterator

from fsmgen.simulator.commands import COMMANDS, parse_advance, parse_event, signature
from fsmgen.simulator.json_lines import parse_json, to_line
from fsmgen.simulator.simulation import BadInput, Moment, Simulation
from fsmgen.simulator.views import (
    Row,
    available_events,
    duration,
    outcome_rows,
    status_rows,
)


class Dialogue:
    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self.over = False
        # Each input that did something, and the moment before it.
        self._past: list[tuple[object, Moment]] = []

    @property
    def prompt(self) -> str:
        simulation = self.simulation
        elapsed = duration(simulation.now - simulation.began)
        return f"{simulation.machine.MACHINE_NAME} at {elapsed}> "

    def opening(self) -> list[Row]:
        simulation = self.simulation
        return [*outcome_rows(simulation, simulation.opening), *status_rows(simulation)]

    def reply(self, text: str) -> list[Row]:
        try:
            return self._reply(text.strip())
        except BadInput as error:
            return [("error", str(error))]

    def completions(self, text: str) -> Iterator[tuple[str, str]]:
        """Candidates for the last word of `text`, each with a description."""
        first, *others = text.lstrip().split(" ")
        if not others:
            events = available_events(self.simulation)
            known = {str(event.NAME): signature(event) for event in events} | COMMANDS
        elif event := self.simulation.events.get(first):
            given = {word.partition("=")[0] for word in others[:-1]}
            fields = event.__struct_encode_fields__
            known = {f"{name}=": "" for name in fields if name not in given}
        else:
            return
        word = others[-1] if others else first
        for candidate, description in known.items():
            if candidate.startswith((word, f":{word}")):
                yield candidate, description

    def _reply(self, text: str) -> list[Row]:
        simulation = self.simulation
        word, _, rest = text.partition(" ")
        # The colon is needed only where the machine has an event of the same name.
        if word not in simulation.events and f":{word}" in COMMANDS:
            word = f":{word}"
        match word:
            case "":
                return list(status_rows(simulation))
            case ":quit":
                self.over = True
                return []
            case ":help":
                usage = "NAME value field=value sends an event; Tab completes"
                return [("event", usage), *COMMANDS.items()]
            case ":trace":
                return [("", to_line(line)) for line, _ in self._past]
            case ":undo":
                if not self._past:
                    raise BadInput("there is nothing to undo")
                simulation.go_back(self._past.pop()[1])
                return list(status_rows(simulation))
            case ":advance":
                return self._apply(parse_advance(simulation, rest.strip()))
        if text.startswith("{"):
            return self._apply(parse_json(text))
        return self._apply(parse_event(simulation, text))

    def _apply(self, line: object) -> list[Row]:
        simulation = self.simulation
        before = simulation.moment()
        outcome = simulation.apply(line)
        rows = list(outcome_rows(simulation, outcome))
        idle = all(
            s.cause == "outside" and s.target is s.source and not s.effects
            for s in outcome.steps
        )
        if idle and simulation.now == before.now:
            return rows
        self._past.append((line, before))
        return [*rows, *status_rows(simulation)]
