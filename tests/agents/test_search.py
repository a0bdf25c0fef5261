import re

import httpx
import pytest

from fsmgen import agents
from fsmgen.agents import SearchResult, Searxng, Serper, Wikipedia, google
from tests.agents.scripted import calls, plain, says


def test_wikipedia_results_are_plain_text_with_links(server):
    excerpt = '<span class="searchmatch">AC</span> &quot;1 &lt;b&gt; 2&quot;'
    pages = [
        {"key": "Who?_é", "title": "Who? é", "excerpt": excerpt, "description": None},
        {"key": "B", "title": "B", "excerpt": None, "description": "A letter"},
    ]
    server.will(plain({"pages": pages}), plain({"pages": []}))
    with Wikipedia("me@example.org", server.url) as wikipedia:
        assert wikipedia.wikipedia_search("a&limit=99 #é") == [
            SearchResult("Who? é", f"{server.url}/wiki/Who%3F_%C3%A9", 'AC "1 <b> 2"'),
            SearchResult("B", f"{server.url}/wiki/B", "A letter"),
        ]
        assert wikipedia.wikipedia_search("x" * 999) == []
    first, second = server.requests
    assert first.query == {"q": "a&limit=99 #é", "limit": "5"}
    assert re.fullmatch(
        r"fsmgen/\S+ \(me@example.org\) httpx/\S+", first.headers["user-agent"]
    )
    assert len(second.query["q"]) == 300


def test_wikipedias_html_429_is_waited_out(server, waits):
    server.will(
        plain(b"<html>Slow down</html>", 429, retry_after="39"), plain({"pages": []})
    )
    with Wikipedia(base_url=server.url) as wikipedia:
        assert wikipedia.wikipedia_search("a") == []
    assert waits == [39]


def test_serper_gives_its_answer_box_first_and_may_give_nothing(server):
    found = {
        "answerBox": {"answer": "42"},
        "organic": [{"title": "T", "link": "https://example.org"}],
    }
    server.will(plain(found), plain({}), plain({"message": "Bad key k-123"}, 403))
    with Serper("k-123", server.url) as serper:
        assert serper.google_search("life") == [
            SearchResult("", "", "42"),
            SearchResult("T", "https://example.org", ""),
        ]
        assert serper.google_search("nothing") == []
        with pytest.raises(agents.AuthenticationFailed, match=r"Bad key \[hidden\]"):
            serper.google_search("life")
    assert server.requests[0].headers["x-api-key"] == "k-123"
    assert server.bodies[0] == {"q": "life", "num": 5}


def test_searxng_tells_no_results_from_no_service(server):
    hits = [{"title": "T", "url": "https://example.org", "content": "C"}] * 9
    server.will(
        plain({"results": hits, "unresponsive_engines": [["bing", "timeout"]]}),
        plain({"results": [], "unresponsive_engines": []}),
        plain({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}),
        plain(b"Forbidden", 403),
    )
    with Searxng(server.url, results=2) as searxng:
        assert (
            searxng.google_search("a")
            == [SearchResult("T", "https://example.org", "C")] * 2
        )
        assert searxng.google_search("b") == []
        with pytest.raises(agents.Unavailable, match="google: CAPTCHA"):
            searxng.google_search("c")
        with pytest.raises(agents.NotConfigured, match="search.formats"):
            searxng.google_search("d")
    assert server.requests[0].query == {"q": "a", "format": "json"}


def test_the_environment_picks_the_service_and_the_default_addresses(monkeypatch):
    asked = []

    def answer(request):
        asked.append(f"{request.method} {request.url.copy_with(query=None)}")
        return httpx.Response(200, json={"pages": [], "results": []})

    transport = httpx.MockTransport(answer)
    with pytest.raises(agents.NotConfigured, match="SERPER_API_KEY or SEARXNG_URL"):
        google(transport=transport)
    monkeypatch.setenv("SEARXNG_URL", "https://example.org/searx/")
    google(transport=transport).google_search("a")
    monkeypatch.setenv("SERPER_API_KEY", "k")
    google(transport=transport).google_search("a")
    monkeypatch.delenv("WIKIPEDIA_URL")
    Wikipedia(transport=transport).wikipedia_search("a")
    assert asked == [
        "GET https://example.org/searx/search",
        "POST https://google.serper.dev/search",
        "GET https://en.wikipedia.org/w/rest.php/v1/search/page",
    ]


def test_empty_and_failed_searches_are_told_to_the_model(model, server):
    queries = [("wikipedia_search", {"query": each}) for each in ("a", "b", " ")]
    server.will(
        calls(*queries), plain({"pages": []}), plain(b"", 404), says("No idea.")
    )
    with Wikipedia() as wikipedia:
        reply = model.chat("Who?", tools=[wikipedia.wikipedia_search])
    empty, failed, blank = (each.content for each in reply.messages[1:4])
    assert (empty, blank) == ("[]", "Error: the query is empty")
    assert failed.endswith("answered 404")
