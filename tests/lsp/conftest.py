import pytest

from tests.lsp.editor import Editor


@pytest.fixture(scope="session")
def editor():
    editor = Editor()
    yield editor
    editor.quit()
