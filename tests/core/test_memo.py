"""The one cache class."""

from patchwarden.memo import SizedCache


def test_the_entry_that_was_used_longest_ago_goes_first():
    dropped = []
    cache = SizedCache(10, dropped.append)
    cache.put("a", "A", 4)
    cache.put("b", "B", 4)
    assert cache.get("a") == "A"
    cache.put("c", "C", 4)
    assert (dropped, cache.get("b"), "a" in cache, cache.size) == (["B"], None, True, 8)
    cache.clear()
    assert (sorted(dropped), cache.size) == (["A", "B", "C"], 0)


def test_a_key_that_is_put_again_counts_once():
    cache = SizedCache(10)
    for value in "xyz":
        cache.put("a", value, 6)
    assert (cache.get("a"), cache.size) == ("z", 6)


def test_a_value_larger_than_the_cache_is_given_back_and_pushes_nothing_out():
    cache = SizedCache(10)
    cache.put("a", "A", 4)
    assert cache.put("b", "B", 11) == "B"
    assert ("a" in cache, "b" in cache) == (True, False)
