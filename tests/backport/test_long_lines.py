"""Minified files: upstream's own change passes, and any other is past the limit."""

from support.stories import Story, outcome


def bundle(name, bound):
    return {"app.map": f"{name}(1);" * 50 + f"if(n>{bound})f();" + f"{name}(2);" * 50}


def test_a_long_line_must_be_changed_just_as_upstream_changes_it(tmp_path, monkeypatch):
    monkeypatch.setattr("patchwarden.backport.compare.long_units.UNIT_TOKENS", 100)
    story = Story(tmp_path, bundle("a", 8), before=bundle("a", 99))
    assert story.judge(bundle("a", 8)).gate_met
    for other in (bundle("a", 9), bundle("b", 8)):
        assert outcome(story.judge(other)) == ("not_evaluated", "limit_exceeded")
