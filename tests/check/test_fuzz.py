"""Seeded fuzzing. Raise ROUNDS for a longer run."""

import json
import random
import re
import string
import tracemalloc

import pytest

from tests.check.odd_files import FILES
from tests.rules.cases import EXAMPLES_DIR
from webhook.kube.percent import is_decimal_percent, parse_count, parse_digits, parse_percent
from webhook.loader.json_stream import read_json
from webhook.loader.source import Unreadable
from webhook.loader.yaml_document import read_yaml, simple_tree
from webhook.loader.yaml_simple import read_simple

ROUNDS = 2_000

SEEDS = [*FILES.values(), *(file.read_bytes() for file in sorted(EXAMPLES_DIR.glob("*.yaml")))]
FRAGMENTS = [
    *(bytes([byte]) for byte in b"\0\t\n\r\x1b !\"#%&'*,-.0:<>?@[\\]{|}~\x80\xc3\xff"),
    *(
        b"\n---\n",
        b"\n...\n",
        b": ",
        b"- ",
        b"<<: ",
        b"&a ",
        b"*a",
        b"!!int ",
        b"!!binary ",
        b"!%ff ",
        b"\\u",
    ),
    *(b"\nitems:\n", b"\nkind: List\n", b"null", b"1e999", b"9" * 5_000, b"{{", b"\xef\xbb\xbf", b"\xc2\x85"),
]


def mutated(rng, seeds):
    content = bytearray(rng.choice(seeds))
    for _ in range(rng.randint(1, 4)):
        start, other = rng.randint(0, len(content)), rng.choice(seeds)
        piece = other[(at := rng.randint(0, len(other))) : at + rng.randint(0, 80)]
        content[start : start + rng.choice((0, 0, 1, 10))] = rng.choice(
            (b"", piece, *rng.sample(FRAGMENTS, 3))
        )
    return bytes(content)


def test_damaged_files_give_findings_or_errors_on_real_lines(check):
    rng = random.Random(1)
    contents = {f"{number}.yaml": mutated(rng, SEEDS) for number in range(ROUNDS)}
    for name, content in contents.items():
        check.write(name, content)

    report = check.report(".")
    assert min(report["objects"], len(report["findings"]), len(report["errors"])) > ROUNDS // 20
    for each in report["findings"] + report["errors"]:
        assert 1 <= (each["line"] or 1) <= len(contents[each["file"]].splitlines()) + 1
        assert each["message"].isprintable()


def test_the_json_reader_agrees_with_the_standard_library():
    def refuse(constant):
        raise ValueError(constant)

    rng = random.Random(2)
    seeds = [b'{"a": [1, -2.5, 3e2, true, null, {}, []], "b\\n": {"c": "d\\u00e9\\\\", "e": false}}']
    valid = 0
    for _ in range(ROUNDS * 3):
        text = mutated(rng, seeds).decode(errors="replace").strip(" \t\r\n")
        try:
            expected = json.JSONDecoder(parse_constant=refuse, parse_int=float).raw_decode(text)[0]
            json.dumps(expected, allow_nan=False)
        except ValueError:
            with pytest.raises(Unreadable):
                read_json(bytearray(text.encode()), 0)
        else:
            valid += 1
            ours = read_json(bytearray(text.encode()), 0)[0].root[0]
            assert json.loads(json.dumps(ours), parse_int=float) == expected
    assert valid > ROUNDS // 10


def test_percentages_are_ascii_digits_and_one_sign():
    rng = random.Random(3)
    pieces = [*"0015%%%.-+_ e\n\0\u0665\uff15\uff05\u00b2\ud800", "9" * 19, "0" * 5_000, "9" * 5_000]
    accepted = 0
    for _ in range(ROUNDS * 10):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 4)))
        digits = text[:-1]
        is_percent = text.endswith("%") and digits != "" and set(digits) <= set(string.digits)
        number = int(digits.lstrip("0")[:25] or 0) if is_percent else None
        assert parse_percent(text) == (number if is_percent and number < 2**63 else None)
        assert parse_digits(digits) == parse_percent(digits + "%")
        assert parse_count(text) is None
        assert not (is_percent and is_decimal_percent(text))
        accepted += is_percent
    assert accepted > 100


@pytest.mark.parametrize("value", [True, None, -1, 2**31, 1.5, float("nan"), float("inf"), [], {}], ids=repr)
def test_other_values_are_no_count_and_no_percentage(value):
    assert (parse_count(value), parse_percent(value), parse_digits(value)) == (None, None, None)


def is_read_quickly(content):
    """It fails if the quick reader takes the document and disagrees with the full one."""
    data = bytearray(content.decode(errors="replace").encode() + b"\n")
    if simple := read_simple(data, (0, len(data))):
        quick, full = simple_tree(simple, data, 0, len(data)), read_yaml(data, 0, len(data))
        assert repr(quick.root[0]) == repr(full.root[0]), content  # 1 equals True, and order counts.
        assert (quick.root[1], quick.root[3]) == (full.root[1], full.root[3]), content
        assert (quick.ignored, quick.anchored) == (full.ignored, full.anchored), content
    return simple is not None


def test_the_quick_yaml_reader_agrees_with_the_full_one_or_gives_up():
    rng = random.Random(4)
    seeds = [part for seed in SEEDS for part in re.split(rb"\n---.*\n", seed)]
    contents = [*seeds, *(mutated(rng, seeds) for _ in range(ROUNDS * 5))]
    assert sum(map(is_read_quickly, contents)) > ROUNDS // 2


def test_the_quick_yaml_reader_gives_each_scalar_the_meaning_that_kubectl_does():
    rng = random.Random(5)
    pieces = [*"0001789_-+.:eExXoObyYnN~=?, ", "30", "yes", "Off", "null", "inf", "NaN", "<<", "2020-01-01"]
    pieces += [
        str(2**63 - 1),
        str(2**63),
        "&a ",
        "1:" * 400,
        "*a",
        "! ",
        "!!str ",
        "\n",
        "\t",
        "\x85",
        "\u2028",
        "#",
    ]
    shapes = ["a: S", "a: 'S'", "a: [S]", "a: {S}", "a: {b: 1, S: 2}", "b: 1\nS: 2", "a:\n- S", "a: |\n S"]
    shapes += [
        'a: {"b":S}',
        "a:\n  [b, S]",
        "a: >-\n  b\n  S",
        "a: {b, b: S}",
        "a: 1\na: S",
        "a:\n  S: {b: 1}",
    ]
    contents = [
        rng.choice(shapes).replace("S", "".join(rng.choices(pieces, k=rng.randint(1, 4)))).encode()
        for _ in range(ROUNDS * 10)
    ]
    assert sum(map(is_read_quickly, contents)) > ROUNDS * 3


@pytest.mark.parametrize("line_break", ["\n", "\r", "\x85", "\u2028", "\u2029"], ids=repr)
def test_the_quick_yaml_reader_leaves_the_end_of_a_document_to_the_full_one(line_break):
    assert is_read_quickly(f"a: b ...{line_break}".encode())
    assert not is_read_quickly(f"a: b{line_break}...{line_break}...".encode())


def test_the_quick_yaml_reader_keeps_no_long_value():
    tracemalloc.start()
    try:
        for number in range(20):
            data = bytearray(f"a: {number}{'z' * 100_000}\n".encode())
            assert read_simple(data, (0, len(data)))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 500_000
