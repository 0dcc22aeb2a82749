"""Each kind of context, in several languages: the wrong branch needs review, and its twin none."""

import pytest
from support.stories import codes
from support.twins import all_twins


def stories(some):
    return pytest.mark.parametrize("twins", list(some), ids=lambda twins: twins.title)


@stories(each for each in all_twins() if each.code != "context_none")
def test_an_exact_copy_is_not_accepted_where_its_context_differs(tmp_path, twins):
    assert twins.code in codes(twins.story(tmp_path, wrong=True).judge())


@stories(all_twins())
def test_a_difference_that_cannot_matter_costs_nothing(tmp_path, twins):
    verdict = twins.story(tmp_path, wrong=False).judge()
    assert verdict.status.accepted, verdict.review_items
