"""Fetch with retries: each state offers only the events that it handles."""

from typing import assert_never

from generated import fetcher


class PrintingActions:
    def request(self, url: str) -> None:
        print(f"  GET {url}")

    def hide_spinner(self) -> None:
        print("  spinner hidden")


def show(state: fetcher.State, effects: tuple[fetcher.Effect, ...] = ()) -> None:
    print(f"{state.NAME}, after {state.context.attempts} attempts")
    for effect in effects:
        fetcher.perform(effect, PrintingActions())


def main() -> None:
    idle = fetcher.start()
    show(idle)

    loading, effects = idle.fetch("https://example.org")
    show(loading, effects)

    failed, effects = loading.fail(reason="503")
    show(failed, effects)

    # A guard decides, so the type is `Loading | GaveUp`, and both must be handled.
    retried, effects = failed.retry()
    show(retried, effects)
    match retried:
        case fetcher.Loading():
            done, effects = retried.succeed("Hello")
            show(done, effects)
            print(f"The body is {done.body!r}.")
        case fetcher.GaveUp():
            print("No attempts are left.")
        case _:
            assert_never(retried)


if __name__ == "__main__":
    main()
