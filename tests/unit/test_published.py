"""A value that the workers of one server share."""

import gevent
import pytest

from webhook.server.shared import Published


def test_whoever_asks_while_a_new_version_loads_gets_that_version(tmp_path):
    def load(file):
        gevent.sleep(0)
        return file.read_bytes()

    config = Published(tmp_path / "config", load, b"old")
    config.publish(b"new")
    reviews = [gevent.spawn(config.current) for _ in range(2)]
    assert [each.get() for each in reviews] == [b"new", b"new"]


def test_a_load_that_failed_is_tried_again(tmp_path):
    failures = []

    def load(file):
        if failures:
            raise failures.pop()
        return file.read_bytes()

    config = Published(tmp_path / "config", load, b"old")
    config.publish(b"new")
    failures.append(OSError("too many open files"))
    with pytest.raises(OSError, match="open files"):
        config.current()
    assert config.current() == b"new"
