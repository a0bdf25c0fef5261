"""Two TCP ends open and close a connection. Each one's effects are the other's events."""

from collections import deque

from generated import tcp


class End:
    """One end of the wire. It is also its machine's actions."""

    def __init__(self, name: str, wire: deque[tuple["End", tcp.Flags]]) -> None:
        self.name = name
        self.wire = wire
        self.state: tcp.State = tcp.start()

    def handle(self, event: tcp.Event) -> None:
        self.state, effects = tcp.transition(self.state, event)
        print(f"{self.name}: {event.NAME} -> {self.state.NAME}")
        for effect in effects:
            tcp.perform(effect, self)

    def receive(self, flags: tcp.Flags) -> None:
        match flags:
            case tcp.Flags.SYN:
                self.handle(tcp.ReceiveSynEvent())
            case tcp.Flags.SYN_ACK:
                self.handle(tcp.ReceiveSynAckEvent())
            case tcp.Flags.FIN:
                self.handle(tcp.ReceiveFinEvent())
            case tcp.Flags.ACK if isinstance(self.state, tcp.SynReceived):
                self.handle(tcp.ReceiveAckOfSynEvent())
            case tcp.Flags.ACK:
                self.handle(tcp.ReceiveAckOfFinEvent())

    def transmit(self, flags: tcp.Flags) -> None:
        self.wire.append((self, flags))

    def create_tcb(self) -> None:
        print(f"{self.name}: control block created")

    def delete_tcb(self) -> None:
        print(f"{self.name}: control block deleted")


def main() -> None:
    wire: deque[tuple[End, tcp.Flags]] = deque()
    client, server = End("client", wire), End("server", wire)
    script: list[tuple[End, tcp.Event]] = [
        (server, tcp.PassiveOpenEvent()),
        (client, tcp.ActiveOpenEvent()),
        (client, tcp.CloseEvent()),
        (server, tcp.CloseEvent()),
        (client, tcp.TimeWaitTimeoutEvent()),
    ]
    for end, event in script:
        end.handle(event)
        while wire:
            sender, flags = wire.popleft()
            (server if sender is client else client).receive(flags)


if __name__ == "__main__":
    main()
