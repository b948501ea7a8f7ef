"""An answer in a terminal."""

import pytest

from webhook.kube.kinds import POD
from webhook.why.model import Answer, Item
from webhook.why.text_output import UNICODE, render


@pytest.mark.parametrize("start", ["", "a", "a "])
@pytest.mark.parametrize("word", ["設定", "設定 ", "設a"])
def test_wide_text_stays_in_80_columns(start, word):
    lines = render(Answer(Item("v1", POD, "shop", "web"), start + word * 100, []), UNICODE).splitlines()
    assert 75 <= max(len(line) + sum(each in "設定" for each in line) for line in lines) <= 80
    assert f"{start}{word * 100}.".replace(" ", "") in "".join(lines).replace(" ", "")
