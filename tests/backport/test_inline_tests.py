"""Rust's tests stand in the files that they test."""

import pytest
from support.stories import Story, codes

PATH = "src/lib.rs"
OLD, NEW = "count.wrapping_mul(size)", "count.saturating_mul(size)"
TEST = "    #[test]\n    fn overflow() {\n        assert!(total(u32::MAX, 2) == u32::MAX);\n    }\n"


def source(value, tests=""):
    module = f"#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n"
    return {PATH: f"pub fn total(count: u32, size: u32) -> u32 {{\n    {value}\n}}\n\n{module}"}


@pytest.mark.parametrize(
    ("fix", "expected"),
    [
        (source(OLD, TEST), {"reference_changes_no_code"}),
        ({"src/tests.rs": TEST}, {"reference_changes_no_code"}),
        (source(NEW, TEST), set()),
        ({PATH: source(OLD)[PATH] + "pub const LIMIT: u32 = 9;\n"}, set()),
    ],
)
def test_a_reference_that_only_adds_one_is_no_fix(tmp_path, fix, expected):
    assert codes(Story(tmp_path, fix, before=source(OLD)).judge(fix)) == expected


def test_removing_an_empty_file_is_a_change(tmp_path):
    fix = {"conf/allow_all": None}
    assert codes(Story(tmp_path, fix, before={"conf/allow_all": ""}).judge(fix)) == set()


@pytest.mark.parametrize(
    ("old", "new", "is_accepted"),
    [
        ("overflow", "cve_2031_1000", True),
        ("overflow", "match", False),
        ("#[test]\n    fn overflow", "fn other", False),
        ("overflow() {\n        assert!(", "other() {\n        assert!(true || ", False),
    ],
)
def test_one_may_have_another_name_and_nothing_else(tmp_path, old, new, is_accepted):
    story = Story(tmp_path, source(NEW, TEST), before=source(OLD))
    assert story.judge(source(NEW, TEST.replace(old, new))).status.accepted == is_accepted
