"""Minified files: a copy passes, a small change is judged, and a rewrite is past the limit."""

from support.stories import Story, outcome


def bundle(name, bound):
    return {"app.map": f"{name}(1);" * 50 + f"if(n>{bound})f();" + f"{name}(2);" * 50}


def test_only_a_long_line_that_differs_all_along_is_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("patchwarden.backport.compare.long_units.UNIT_TOKENS", 100)
    small = Story(tmp_path / "a", bundle("a", 8), before=bundle("a", 99))
    assert outcome(small.judge(bundle("a", 9)))[0] == "plausible_needs_review"
    assert outcome(small.judge(bundle("b", 8))) == ("not_evaluated", "limit_exceeded")

    rewritten = Story(tmp_path / "b", bundle("b", 8), before=bundle("a", 99))
    assert rewritten.judge(bundle("b", 8)).gate_met
    assert outcome(rewritten.judge(bundle("a", 8))) == ("not_evaluated", "limit_exceeded")
