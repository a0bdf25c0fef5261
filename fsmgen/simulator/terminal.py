"""The dialogue in a terminal, with completion and a history of lines."""

from collections.abc import Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from fsmgen.simulator.dialogue import Dialogue


class _Completer(Completer):
    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        text = document.text_before_cursor
        start = -len(text.rpartition(" ")[2])
        for candidate, description in self._dialogue.completions(text):
            yield Completion(candidate, start, display_meta=description)


def typed_lines(dialogue: Dialogue) -> Iterable[str]:
    """Ends at Ctrl-D. Ctrl-C abandons the line."""
    session = PromptSession[str](
        completer=_Completer(dialogue), complete_while_typing=False
    )
    while True:
        try:
            yield session.prompt(dialogue.prompt)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
