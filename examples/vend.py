"""Buy the last item in a vending machine, with one coin that it does not take."""

from generated import vending


class Hardware:
    def dispense(self) -> None:
        print("  an item drops")

    def give_back(self, amount: int) -> None:
        print(f"  {amount} cents fall into the tray")


def main() -> None:
    hardware: vending.Actions = Hardware()
    state: vending.State = vending.start(stock=1)
    events: list[vending.Event] = [
        vending.InsertEvent(100),
        vending.InsertEvent(5),
        vending.SelectEvent(),
        vending.InsertEvent(50),
        vending.SelectEvent(),
    ]
    for event in events:
        print(vending.refusal(state, event) or event)
        state, effects = vending.transition(state, event)
        for effect in effects:
            vending.perform(effect, hardware)
    print(state)


if __name__ == "__main__":
    main()
