from competition.core import cache


def test_what_other_code_cached_is_not_used(monkeypatch):
    assert cache.cached("fitted", lambda: "first") == cache.cached("fitted", lambda: "second")
    monkeypatch.setattr(cache, "kit_source", lambda: "edited")
    assert cache.cached("fitted", lambda: "third") == "third"
