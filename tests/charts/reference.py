"""The algorithm of SCXML 1.0, appendix D, over the random charts' own data.

It shares nothing with the compiler. State fields, timers and deferred events are
fsmgen's additions, and follow docs/statecharts.md.
"""

from collections import deque
from types import SimpleNamespace

from tests.charts.random_charts import Transition


class NeverRests(Exception):
    pass


def in_order(states):
    return sorted(states, key=lambda state: state.order)


def is_history(node):
    return node.kind in ("shallow", "deep")


class Interpreter:
    def __init__(self, root):
        self.root = root
        self.names = {state.name: state for state in root.descendants()}
        self.configuration = set()
        self.remembered = {}
        self.saved_fields = {}
        self.data = {"n": 0, "m": 1}
        self.queue = deque()
        self.effects = []
        self.event = None
        self.running = True

    def start(self):
        self.microstep([Transition(self.root, targets=self.root.children[:1])])
        return self.settle()

    def send(self, name, number):
        """The effects, or None if the event is ignored."""
        if not self.running:
            return None
        if self.take(name, number):
            return self.settle()
        effects, self.effects = self.effects, []
        return effects or None

    def take(self, name, number):
        self.event = SimpleNamespace(k=number)
        enabled = self.select(name)
        self.microstep(enabled)
        return bool(enabled)

    def settle(self):
        for _ in range(300):
            if not self.running:
                break
            if not self.take(None, None):
                if not self.queue:
                    break
                self.take(*self.queue.popleft())
        else:
            raise NeverRests
        if not self.running:
            (final,) = self.configuration
            self.execute(final.exit)
        effects, self.effects = self.effects, []
        return effects

    def evaluate(self, text):
        scope = {"event": self.event, "active": self.configuration.__contains__}
        return eval(text, scope | self.names | self.data)

    def execute(self, block):
        for kind, first, *rest in block:
            if kind == "if":
                self.execute(rest[0] if self.evaluate(first) else rest[1])
                continue
            value = self.evaluate(rest[0])
            if kind == "log":
                self.effects.append((first, value))
            elif kind == "raise":
                self.queue.append((first, value))
            else:
                self.data[first] = (
                    value if kind == "set" else self.data[first] + value % 5
                )

    def select(self, event):
        enabled, deferred = [], False
        for atomic in in_order(
            each for each in self.configuration if not each.children
        ):
            for state in [atomic, *atomic.ancestors()]:
                matching = (each for each in state.transitions if each.event == event)
                found = next(
                    (t for t in matching if self.evaluate(t.guard or "1")), None
                )
                if found and found not in enabled:
                    enabled.append(found)
                deferred |= not found and event in state.deferred
                if found or event in state.deferred:
                    break
        if deferred and not enabled:
            self.effects.append(("defer", event))
        return self.without_conflicts(enabled)

    def without_conflicts(self, enabled):
        kept = []
        for one in enabled:
            rivals = [e for e in kept if self.exit_set([one]) & self.exit_set([e])]
            if all(each.source in one.source.ancestors() for each in rivals):
                kept = [each for each in kept if each not in rivals] + [one]
        return kept

    def effective_targets(self, targets):
        found = []
        for each in targets:
            if not is_history(each):
                found.append(each)
            else:
                found += self.remembered.get(each) or self.effective_targets(
                    self.history_default(each).targets
                )
        return found

    def history_default(self, history):
        parent = history.parent
        starts = parent.children if parent.kind == "parallel" else parent.children[:1]
        own = parent.default and any(map(is_history, parent.default.targets))
        if history.default or not parent.default or own:
            return history.default or Transition(parent, targets=starts)
        return parent.default

    def domain(self, transition):
        source, targets = transition.source, self.effective_targets(transition.targets)
        if not targets:
            return None
        candidates = [source] * (
            transition.local or not source.parent
        ) + source.ancestors()
        for state in candidates:
            if state.kind == "state" and all(
                state in each.ancestors() for each in targets
            ):
                return state

    def exit_set(self, transitions):
        domains = [self.domain(each) for each in transitions]
        return {
            s for s in self.configuration if any(d in s.ancestors() for d in domains)
        }

    def microstep(self, transitions):
        self.exit_states(transitions)
        passed = {}
        for transition in transitions:
            passed |= self.run_transition(transition)
        self.enter_states(transitions, passed)

    def run_transition(self, transition):
        self.execute(transition.body)
        if not transition.argument:
            return {}
        return {transition.targets[0].variable: self.evaluate(transition.argument)}

    def exit_states(self, transitions):
        leaving = in_order(self.exit_set(transitions))[::-1]
        held = {}
        for state in leaving:
            inside = [
                each for each in state.descendants() if each in self.configuration
            ]
            for history in state.histories:
                if history.kind == "deep":
                    held[history] = inside
                    self.remembered[history] = [e for e in inside if not e.children]
                else:
                    held[history] = [each for each in inside if each.parent is state]
                    self.remembered[history] = held[history]
        for state in leaving:
            for history in state.histories:
                names = [each.variable for each in held[history] if each.variable]
                self.saved_fields[history] = {each: self.data[each] for each in names}
            self.execute(state.exit)
            if state.timer:
                self.effects.append(("cancel_timer", f"{state.name}.timeout"))
            self.configuration.remove(state)

    def enter_states(self, transitions, passed):
        self.entering, self.defaults, self.passed = set(), {}, passed
        for transition in transitions:
            self.add_targets(transition.targets, self.domain(transition))
        for state in in_order(self.entering):
            for transition in self.defaults.pop(state.parent, []):
                self.passed = self.run_transition(transition) | self.passed
            self.configuration.add(state)
            if state.variable:
                self.data[state.variable] = self.passed.get(state.variable, 3)
            self.execute(state.entry)
            if state.timer:
                self.effects.append(("start_timer", f"{state.name}.timeout"))
            if state.kind == "final":
                self.finish(state.parent)

    def finish(self, state):
        if state is self.root:
            self.running = False
            return
        self.queue.append((f"finished {state.name}", None))
        if state.parent.kind == "parallel" and self.is_finished(state.parent):
            self.finish(state.parent)

    def is_finished(self, state):
        if state.kind == "parallel":
            return all(self.is_finished(each) for each in state.children)
        return any(
            e.kind == "final" and e in self.configuration for e in state.children
        )

    def add_targets(self, targets, ancestor):
        for each in targets:
            self.add_descendants(each)
        for each in self.effective_targets(targets):
            self.add_ancestors(each, ancestor)

    def add_descendants(self, state):
        if is_history(state):
            targets = self.remembered.get(state)
            if targets:
                self.passed |= self.saved_fields[state]
            else:
                default = self.history_default(state)
                self.defaults.setdefault(state.parent, []).append(default)
                targets = default.targets
            self.add_targets(targets, state.parent)
            return
        self.entering.add(state)
        if state.kind == "parallel":
            self.add_regions(state)
        elif state.children:
            default = state.default or Transition(state, targets=state.children[:1])
            self.defaults.setdefault(state, []).append(default)
            self.add_targets(default.targets, state)

    def add_ancestors(self, state, ancestor):
        for each in state.ancestors():
            if each is ancestor:
                break
            self.entering.add(each)
            if each.kind == "parallel":
                self.add_regions(each)

    def add_regions(self, state):
        for region in state.children:
            if not self.entering & {region, *region.descendants()}:
                self.add_descendants(region)
