import json

import pytest

from webhook.kube.nesting import flattened

# Each is longer than a chunk, and looks like structure.
TEXTS = ["[" * 40_000, '"]' * 20_000, "\\" * 20_001, "é}" * 20_000]


def nested(levels, inner):
    return '{"a":[' * (levels // 2) + inner + "]}" * (levels // 2)


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_only_the_deepest_levels_are_lost(text):
    quoted = json.dumps(text, ensure_ascii=False)
    kept = nested(98, quoted)
    content = f"[{quoted}, {nested(9_000, quoted)}, {kept}]"
    first, emptied, last = json.loads(flattened(content.encode()))
    assert (first, emptied, last) == (text, json.loads(nested(100, "")), json.loads(kept))


@pytest.mark.parametrize("content", [nested(20_000, "1"), "]" + nested(2_000, "1")], ids=["deeper", "broken"])
def test_what_no_api_server_sends_is_refused(content):
    with pytest.raises(RecursionError):
        flattened(content.encode())
