"""Each kind of context, in several languages: the wrong branch needs review, and its twin none."""

import pytest
from support.stories import codes
from support.twins import all_twins

each_story = pytest.mark.parametrize("twins", all_twins(), ids=lambda twins: twins.title)


@each_story
def test_an_exact_copy_is_not_accepted_where_its_context_differs(tmp_path, twins):
    assert twins.code in codes(twins.story(tmp_path, wrong=True).judge())


@each_story
def test_a_difference_that_cannot_matter_costs_nothing(tmp_path, twins):
    verdict = twins.story(tmp_path, wrong=False).judge()
    assert verdict.status.accepted, verdict.review_items
