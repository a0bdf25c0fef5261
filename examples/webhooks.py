"""An order that lives as JSON between requests, driven by events from outside."""

from generated import order

REQUESTS = [
    '{"event": "ship", "carrier": "UPS", "tracking": "1Z999"}',
    '{"event": "pay", "amount": "lots"}',
    '{"event": "pay", "amount": "0"}',
    '{"event": "pay", "amount": "19.90"}',
    '{"event": "ship", "carrier": "UPS", "tracking": "1Z999"}',
    '{"event": "deliver"}',
]


def handle(stored: bytes, request: str) -> tuple[bytes, str]:
    """What to store next, and the answer to the request."""
    state = order.from_json(stored)
    try:
        event = order.event_from_json(request)
    except ValueError as error:
        return stored, f"400 {error}"
    if reason := order.refusal(state, event):
        return stored, f"409 {reason}"
    state, _ = order.transition(state, event)
    return order.to_json(state), f"200 {state.NAME}"


def main() -> None:
    state, _ = order.start(customer="c-4")
    stored = order.to_json(state)
    for request in REQUESTS:
        stored, answer = handle(stored, request)
        print(answer)
    print(stored.decode())


if __name__ == "__main__":
    main()
