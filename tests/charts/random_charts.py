"""Seeded random statecharts, as plain data and as the text of a spec."""

import random
from dataclasses import dataclass, field

OUTSIDE = ["a", "b", "c"]
INTERNAL = ["i", "j"]
# These two carry a number, `k`.
CARRYING = {"c", "j"}


@dataclass(eq=False)
class Node:
    name: str
    kind: str  # state, parallel, final, shallow or deep
    parent: "Node | None"
    order: int = 0
    children: list = field(default_factory=list)
    histories: list = field(default_factory=list)
    variable: str | None = None
    entry: list = field(default_factory=list)
    exit: list = field(default_factory=list)
    transitions: list = field(default_factory=list)
    default: "Transition | None" = None
    deferred: list = field(default_factory=list)
    timer: bool = False

    def ancestors(self):
        return [self.parent, *self.parent.ancestors()] if self.parent else []

    def descendants(self):
        return [
            each for child in self.children for each in [child, *child.descendants()]
        ]


@dataclass(eq=False)
class Transition:
    source: Node
    event: str | None = None
    guard: str | None = None
    targets: list = field(default_factory=list)
    # An expression for the first target's own field.
    argument: str | None = None
    local: bool = False
    body: list = field(default_factory=list)


def in_other_regions(one, other):
    line = [other, *other.ancestors()]
    shared = next(each for each in [one, *one.ancestors()] if each in line)
    return shared.kind == "parallel" and shared not in (one, other)


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        # Plain charts exercise inlining; busy ones the driver.
        self.busy = self.random.choice([0, 0, 0.3, 1])
        self.talkative = self.random.choice([0.1, 0.4, 0.8])
        self.nearby = self.random.choice([0.3, 0.7, 1])

    def chance(self, probability):
        return self.random.random() < probability

    def chart(self):
        self.root = root = Node("", "state", None)
        self.grow(root, self.random.randint(1, 4))
        self.states = root.descendants()
        for order, state in enumerate(self.states, start=1):
            state.order = order
        for state in self.states:
            self.furnish(state)
        if self.chance(0.2):
            root.transitions.append(self.transition(root, self.random.choice(OUTSIDE)))
        return root

    def grow(self, parent, depth):
        # With one region, the standard loses its way back through a deep history.
        fewest = 2 if parent.kind == "parallel" else 1
        for index in range(self.random.choice([fewest, 2, 2, 2, 3])):
            self.count += 1
            node = Node(f"S{self.count}", "state", parent)
            parent.children.append(node)
            region = parent.kind == "parallel"
            if self.chance(0.25):
                node.variable = f"v{self.count}"
            if depth > 0 and self.count < 14 and self.chance(0.9 if region else 0.55):
                if self.chance(0.15 if region else 0.5):
                    node.kind = "parallel"
                self.grow(node, depth - 1)
                for kind in "shallow", "deep":
                    if self.chance(0.15):
                        node.histories.append(Node(f"{node.name}{kind}", kind, node))
            elif index and not region and self.chance(0.2):
                node.kind = "final"

    def furnish(self, state):
        choice = self.random.choice
        state.entry, state.exit = self.block(state), self.block(state)
        for history in state.histories:
            if self.chance(0.5):
                # The standard goes astray on a default deeper inside a parallel state.
                flat = all(e.kind != "parallel" for e in [state, *state.descendants()])
                deep = history.kind == "deep" and flat
                target = choice(state.descendants() if deep else state.children)
                history.default = Transition(
                    state, targets=[target], body=self.block(state)
                )
        if state.kind == "state" and state.children and self.chance(0.2):
            defaulted = [each for each in state.histories if each.default]
            state.default = Transition(state, body=self.block(state))
            self.aim(state.default, state.descendants() + defaulted)
        if state.kind == "final":
            return
        for _ in range(choice([0, 1] if state.children else [1, 2, 2, 3])):
            state.transitions.append(self.transition(state, choice(OUTSIDE)))
        if self.chance(0.5 * self.busy + 0.05):
            state.transitions.append(self.transition(state, choice(INTERNAL)))
        if self.chance(0.2 * self.busy + 0.03):
            state.transitions.append(self.transition(state, None))
        if any(each.kind == "final" for each in state.descendants()) and self.chance(
            0.7
        ):
            watched = choice([state, state, *(e for e in state.children if e.children)])
            state.transitions.append(self.transition(state, f"finished {watched.name}"))
        if self.chance(0.06):
            state.timer = True
            state.transitions.append(self.transition(state, f"timer {state.name}"))
        if self.chance(0.04):
            state.deferred.append(choice(OUTSIDE))

    def transition(self, source, event):
        transition = Transition(source, event, body=self.block(source, event))
        if self.chance(0.85 if event is None else 0.3):
            transition.guard = self.condition(source, event)
        if event is None and self.chance(0.7):
            transition.body.append(("set", "n", "n + 1"))
        if self.chance(0.85):
            siblings = source.parent.children if source.parent else []
            close = (
                siblings
                and source.parent.kind != "parallel"
                and self.chance(self.nearby)
            )
            histories = [each for state in self.states for each in state.histories]
            self.aim(transition, siblings if close else self.states + histories * 3)
            inside = all(source in each.ancestors() for each in transition.targets)
            transition.local = inside and self.chance(0.5)
        return transition

    def aim(self, transition, options):
        first = self.random.choice(options)
        transition.targets = [first]
        others = [
            e for e in options if e.order and first.order and in_other_regions(first, e)
        ]
        if others and self.chance(0.3):
            transition.targets.append(self.random.choice(others))
        if first.variable and self.chance(0.7):
            transition.argument = self.number(transition.source, transition.event)

    def variables(self, state):
        return [
            "n",
            "m",
            *(e.variable for e in [state, *state.ancestors()] if e.variable),
        ]

    def number(self, state, event=None):
        names = self.variables(state) + ["event.k"] * 2 * (event in CARRYING)
        one, other = self.random.choice(names), self.random.choice(names)
        return self.random.choice([one, one, f"({one} + {other} + 1) % 7", "2"])

    def condition(self, state, event=None):
        data = f"{self.random.choice(self.variables(state))} % 3 == {self.random.randrange(3)}"
        where = f"active({self.random.choice(self.states).name})"
        options = [
            data,
            data,
            data,
            where,
            f"not {where} and {data}",
            f"{data} or {where}",
        ]
        return self.random.choice(options + ["event.k > 1"] * 3 * (event in CARRYING))

    def block(self, state, event=None, depth=1):
        block = []
        while len(block) < 3 and self.chance(self.talkative * 0.8):
            roll = self.random.random()
            if roll < 0.1 * self.busy + 0.02:
                raised = self.random.choice([*INTERNAL, *INTERNAL, "a"])
                block.append(("raise", raised, self.number(state, event)))
            elif roll < 0.25 and depth:
                branches = self.block(state, event, 0), self.block(state, event, 0)
                block.append(("if", self.condition(state, event), *branches))
            elif roll < 0.55:
                name = self.random.choice(self.variables(state))
                block.append(
                    (
                        self.random.choice(["set", "add"]),
                        name,
                        self.number(state, event),
                    )
                )
            else:
                self.count += 1
                block.append(("log", self.count, self.number(state, event)))
        return block


def random_chart(seed):
    return Generator(seed).chart()


def spec_text(root):
    lines = ["machine Chart", "context(n: int = 0, m: int = 1)"]
    for name in OUTSIDE + INTERNAL:
        payload = "(k: int)" * (name in CARRYING)
        lines.append(f"{'internal ' * (name in INTERNAL)}event {name}{payload}")
    return "\n".join(
        [*lines, "action log(place: int, value: int)", *_members(root), ""]
    )


def _members(node):
    lines = [f"entry {_block(node.entry)}"] * bool(node.entry)
    lines += [f"exit {_block(node.exit)}"] * bool(node.exit)
    lines += [f"initial{_rest(node.default)}"] if node.default else []
    lines += [f"defer {each}" for each in node.deferred]
    for history in node.histories:
        rest = _rest(history.default) if history.default else ""
        lines.append(
            f"{'deep ' * (history.kind == 'deep')}history {history.name}{rest}"
        )
    for transition in node.transitions:
        event = transition.event or "always"
        trigger = f"on {event}" if len(event) == 1 else event
        trigger = "after 1s" if event.startswith("timer") else trigger
        guard = f" if {transition.guard}" if transition.guard else ""
        lines.append(trigger + guard + _rest(transition))
    for child in node.children:
        word = "final state" if child.kind == "final" else child.kind
        fields = f"({child.variable}: int = 3)" if child.variable else ""
        lines.append(f'{word} {child.name}{fields} as "{child.name}" {{')
        lines += [*(f"  {each}" for each in _members(child)), "}"]
    return lines


def _rest(transition):
    names = [each.name for each in transition.targets]
    if transition.argument:
        names[0] += f"({transition.argument})"
    arrow = f" -> {'local ' * transition.local}{', '.join(names)}" if names else ""
    return arrow + (
        f" {_block(transition.body)}" if transition.body or not names else ""
    )


def _block(block):
    return "{ " + "; ".join(map(_statement, block)) + " }"


def _statement(statement):
    match statement:
        case "log", place, value:
            return f"log({place}, {value})"
        case "set", name, value:
            return f"{name} = {value}"
        case "add", name, value:
            return f"{name} += ({value}) % 5"
        case "raise", event, value:
            return f"raise {event}({value})" if event in CARRYING else f"raise {event}"
        case "if", condition, then, otherwise:
            rest = f" else {_block(otherwise)}" if otherwise else ""
            return f"if {condition} {_block(then)}{rest}"
