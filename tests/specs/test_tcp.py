"""The TCP spec against figure 5 of RFC 9293, written out here on its own."""

import itertools
from typing import get_args

import pytest

from generated import tcp

# The figure shows no action for LAST-ACK; section 3.10.7.4 deletes the TCB there.
FIGURE = """
CLOSED       | passive OPEN    | create TCB          | LISTEN
CLOSED       | active OPEN     | create TCB; snd SYN | SYN-SENT
LISTEN       | CLOSE           | delete TCB          | CLOSED
LISTEN       | rcv SYN         | snd SYN,ACK         | SYN-RECEIVED
LISTEN       | SEND            | snd SYN             | SYN-SENT
SYN-SENT     | CLOSE           | delete TCB          | CLOSED
SYN-SENT     | rcv SYN         | snd SYN,ACK         | SYN-RECEIVED
SYN-SENT     | rcv SYN,ACK     | snd ACK             | ESTABLISHED
SYN-RECEIVED | rcv RST         |                     | LISTEN
SYN-RECEIVED | rcv ACK of SYN  |                     | ESTABLISHED
SYN-RECEIVED | CLOSE           | snd FIN             | FIN-WAIT-1
ESTABLISHED  | CLOSE           | snd FIN             | FIN-WAIT-1
ESTABLISHED  | rcv FIN         | snd ACK             | CLOSE-WAIT
FIN-WAIT-1   | rcv ACK of FIN  |                     | FIN-WAIT-2
FIN-WAIT-1   | rcv FIN         | snd ACK             | CLOSING
FIN-WAIT-2   | rcv FIN         | snd ACK             | TIME-WAIT
CLOSING      | rcv ACK of FIN  |                     | TIME-WAIT
CLOSE-WAIT   | CLOSE           | snd FIN             | LAST-ACK
LAST-ACK     | rcv ACK of FIN  | delete TCB          | CLOSED
TIME-WAIT    | Timeout=2MSL    | delete TCB          | CLOSED
"""
NOTE_2 = "FIN-WAIT-1 | rcv FIN, ours acknowledged | snd ACK | TIME-WAIT"

ROWS = [[*map(str.strip, row.split("|"))] for row in (FIGURE + NOTE_2).split("\n")[1:]]
EDGES = {(source, label): (does, target) for source, label, does, target in ROWS}
STATES = sorted({source for source, _ in EDGES})
EVENTS = {
    "passive OPEN": tcp.PassiveOpenEvent(),
    "active OPEN": tcp.ActiveOpenEvent(),
    "SEND": tcp.SendEvent(),
    "CLOSE": tcp.CloseEvent(),
    "rcv SYN": tcp.ReceiveSynEvent(),
    "rcv SYN,ACK": tcp.ReceiveSynAckEvent(),
    "rcv ACK of SYN": tcp.ReceiveAckOfSynEvent(),
    "rcv FIN": tcp.ReceiveFinEvent(),
    "rcv ACK of FIN": tcp.ReceiveAckOfFinEvent(),
    "rcv FIN, ours acknowledged": tcp.ReceiveFinAckEvent(),
    "rcv RST": tcp.ReceiveRstEvent(),
    "Timeout=2MSL": tcp.TimeWaitTimeoutEvent(),
}


class FigureWords(list):
    def transmit(self, flags):
        self.append(f"snd {flags.replace('_', ',')}")

    def create_tcb(self):
        self.append("create TCB")

    def delete_tcb(self):
        self.append("delete TCB")


def follow(labels):
    state = tcp.start()
    for label in labels:
        state, _ = tcp.transition(state, EVENTS[label])
    return state


def path_to(goal):
    """A shortest path in the figure. That to SYN-RECEIVED is the passive one."""
    paths = [("CLOSED", [])]
    for state, labels in paths:
        if state == goal:
            return labels
        paths += [
            (target, [*labels, label])
            for (source, label), (_, target) in EDGES.items()
            if source == state
        ]


def test_the_states_and_events_are_those_of_the_figure():
    assert len(STATES) == 11
    assert sorted(tcp.StateName) == STATES
    assert set(map(type, EVENTS.values())) == set(get_args(tcp.Event))


@pytest.mark.parametrize(("source", "label"), [*itertools.product(STATES, EVENTS)])
def test_each_event_does_what_the_figure_says_or_nothing(source, label):
    before = follow(path_to(source))
    assert before.NAME == source
    after, effects = tcp.transition(before, EVENTS[label])
    if (source, label) in EDGES:
        words = FigureWords()
        for effect in effects:
            tcp.perform(effect, words)
        assert ("; ".join(words), after.NAME) == EDGES[source, label]
    else:
        assert after is before and effects == ()


def test_a_reset_returns_to_listen_only_after_a_passive_open():
    assert follow(["passive OPEN", "rcv SYN", "rcv RST"]).NAME == "LISTEN"
    assert follow(["active OPEN", "rcv SYN", "rcv RST"]).NAME == "CLOSED"


def test_time_wait_lasts_two_segment_lifetimes_of_two_minutes():
    _, effects = follow(path_to("CLOSING")).receive_ack_of_fin()
    assert effects == (tcp.StartTimer(tcp.TimeWaitTimeoutEvent(), 4 * 60),)
