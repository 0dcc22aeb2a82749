import random

import pytest
from support import package_texts
from support.layer_texts import SEEDS, check_text


def damaged(text, donors):
    dice = random.Random(text)
    for _ in range(200):
        data = bytearray(text)
        for _ in range(dice.randint(1, 4)):
            donor, at = dice.choice(donors), dice.randrange(len(data) + 1)
            start = dice.randrange(len(donor))
            piece = dice.choice([donor[start : start + dice.randint(0, 30)], dice.randbytes(1)])
            data[at : at + dice.randint(0, 10)] = piece
        yield bytes(data)


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_damaged_text_never_crashes_or_hides_a_patch(tmp_path, seed):
    for data in damaged(SEEDS[seed], SEEDS):
        check_text(data, tmp_path)


@pytest.mark.parametrize("name", package_texts.SEEDS)
def test_a_damaged_package_never_crashes_or_hides_a_patch(tmp_path, name):
    seed = package_texts.SEEDS[name]
    for data in damaged(seed, [seed]):
        package_texts.check_package(name, data, tmp_path)


@pytest.mark.parametrize(
    ("start", "repeated", "end"),
    [
        ('SRC_URI = "', "${@", '"'),
        ('SRC_URI = "', "${", '"'),
        ('SRC_URI = "${@', "(", '}"'),
        ("", "python ", ""),
        ("", "a\\\n", ""),
        ("", " ", "x"),
        ("", "#", ""),
        ("CVE: ", "CVE: CVE-", ""),
        ("Upstream-Status: ", "https://centos/commit/", "1234abcd"),
        ("", 'A .= "x"\n', 'SRC_URI = "${A}"'),
        ("", 'A := "${A}x"\n', ""),
    ],
)
def test_long_repetitions_end(tmp_path, start, repeated, end):
    check_text((start + repeated * 50_000 + end).encode(), tmp_path)
