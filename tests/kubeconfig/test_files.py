"""Which cluster, and as whom: the same as for the real kubectl."""

import json
import os
import re

import pytest

from tests.objects import assert_one_line_failure, draftmark
from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.cluster.login.credentials import Credentials
from webhook.errors import UsageError


@pytest.mark.parametrize(
    ("names", "user"),
    [
        ("dev prod", "dev"),
        ("prod dev", "prod"),
        ("empty absent dev empty prod", "dev"),
        ("dev unset", "dev"),
        ("unset prod dev", "prod"),
        ("dev dev", "dev"),
        ("shadow dev", "shadow"),
        ("dev shadow", "dev"),
    ],
)
def test_the_first_file_wins(desk, monkeypatch, names, user):
    for name in ("dev", "prod"):
        desk.write(name, {"token": desk.token, "as": name}, {"server": desk.plane.url}, namespace=name)
    desk.write("unset", **{"current-context": ""})
    (desk.folder / "empty").touch()
    shadow = [{"name": "dev", "user": {"token": desk.token, "as": "shadow"}}]
    (desk.folder / "shadow").write_text(json.dumps({"users": shadow, "contexts": None}))
    monkeypatch.setenv(
        "KUBECONFIG", os.pathsep.join(["", *(str(desk.folder / each) for each in names.split())])
    )

    assert desk.both_are()["username"] == user
    view = json.loads(desk.kubectl("config", "view", "--minify", "-o", "json"))
    assert Credentials().namespace() == view["contexts"][0]["context"]["namespace"]
    cluster = Cluster(Credentials())
    assert (cluster.context, cluster.server) == (view["current-context"], desk.plane.url)


def test_a_named_context_needs_no_current_one(desk):
    file = desk.write("a:b", namespace="shop", **{"current-context": None})
    assert Credentials(file, "a:b").namespace() == "shop"
    with pytest.raises(UsageError, match="no current-context"):
        Credentials(file).namespace()


def test_paths_start_from_the_file_that_holds_them(desk, monkeypatch):
    (desk.folder / "team").mkdir()
    (desk.folder / "team/token").write_text(desk.token)
    (desk.folder / "ca").write_bytes(desk.plane.ca.read_bytes())
    users = desk.folder / "team/users"
    users.write_text(json.dumps({"users": [{"name": "dev", "user": {"tokenFile": "token"}}]}))
    main = desk.write(cluster={"certificate-authority-data": "", "certificate-authority": "ca"}, users=[])
    monkeypatch.setenv("KUBECONFIG", f"{main}{os.pathsep}{users}")
    assert desk.both_are()["username"] == "admin"


def test_a_path_leaves_a_linked_folder_the_way_it_came(desk):
    (desk.folder / "dotfiles/kube").mkdir(parents=True)
    (desk.folder / "kube").symlink_to("dotfiles/kube")
    (desk.folder / "token").write_text(desk.token)
    file = desk.write(user={"tokenFile": "../token"}).rename(desk.folder / "kube/config")
    assert desk.both_are(file)["username"] == "admin"


def test_a_pipe_serves_for_the_whole_run(desk):
    result = draftmark(
        *("estimate", "--cluster", "--kubeconfig", "/dev/stdin"), input=desk.write().read_text()
    )
    assert result.returncode == 0, result.stderr


def test_a_date_is_text(desk):
    file = desk.write("2024-05-01", namespace="2024-13-41")
    file.write_text(re.sub(r'"(2024-..-..)"', r"\1", file.read_text()))
    assert desk.both_are(file)["username"] == "admin"
    assert Credentials(file).namespace() == "2024-13-41"


def test_another_users_unfinished_plugin_is_no_obstacle(desk):
    old = {"name": "old", "user": {"exec": {"command": "absent"}}}
    file = desk.write(users=[old, {"name": "dev", "user": {"token": desk.token}}])
    assert desk.both_are(file)["username"] == "admin"


@pytest.mark.parametrize(("around", "more"), [("{}\n", {}), (" {}\r\n\n", {}), ("{}", {"token": "stale"})])
def test_a_token_file(desk, around, more):
    (desk.folder / "token").write_text(around.format(desk.token))
    assert desk.both_are(desk.write(user={"tokenFile": "token"} | more))["username"] == "admin"


def test_impersonation(desk):
    extra = {"example.com/scopes": ["view", "a, b"]}
    other = {"as": "zoë", "as-uid": "7", "as-groups": ["one", "two, three"], "as-user-extra": extra}
    file = desk.write(user={"token": desk.token} | other)
    groups = ["one", "two, three", "system:authenticated"]
    assert desk.both_are(file) == {"username": "zoë", "uid": "7", "groups": groups, "extra": extra}
    assert_one_line_failure(draftmark("audit", "--kubeconfig", file), "may not list anything")


def test_a_run_does_not_follow_the_current_context_elsewhere(desk):
    file = desk.write(user={"token": "expired"})
    cluster = Cluster(Credentials(file))
    desk.write("prod").replace(file)
    with pytest.raises(ClusterError, match="401"):
        desk.we_are(cluster=cluster)


def test_a_password_in_the_server_is_not_shown(desk):
    file = desk.write(cluster={"server": desk.plane.url.replace("//", "//me:s3cret@") + "/"})
    assert Cluster(Credentials(file)).server == desk.plane.url
    assert desk.we_are(file)["username"] == "admin"


@pytest.mark.parametrize(
    ("user", "cluster", "words"),
    [
        ({"token": "s3cret\nmore"}, {}, "token holds a line break"),
        ({"token": "s3cret…"}, {}, "token holds"),
        ({"token": ["s3cret"]}, {}, "users[0].user.token"),
        ({"tokenFile": "s3cret"}, {}, "tokenFile cannot be read"),
        ({"client-certificate-data": "s3cret"}, {}, "client-certificate-data is not base64"),
        ({"client-certificate-data": "s3cretAA"}, {}, "client-certificate and client-key"),
        ({"exec": {"command": "absent"}}, {}, "exec.apiVersion"),
        ({"as-groups": ["one"]}, {}, "need a user in `as`"),
        ({"auth-provider": {"name": "gcp", "config": {"access-token": "s3cret"}}}, {}, "auth-provider"),
        (None, {"certificate-authority-data": "AAAA"}, "certificate-authority"),
        (None, {"server": "https://me:s3cret/x@127.0.0.1:1"}, "server is not a URL"),
        (None, {"proxy-url": "http://me:s3cret@127.0.0.1:port"}, "proxy-url is not a URL"),
        (None, {"proxy-url": "socks5://me:s3cret@127.0.0.1:1"}, "proxy-url is a socks5:// proxy"),
    ],
)
def test_a_refusal_names_the_field_and_no_secret(desk, user, cluster, words):
    with pytest.raises(UsageError) as refusal:
        Cluster(Credentials(desk.write(user=user, cluster=cluster)))
    assert words in str(refusal.value) and "s3cret" not in str(refusal.value)


def test_broken_yaml_is_not_quoted(tmp_path):
    (tmp_path / "config").write_text("users:\n- user:\n    token: s3cret: x\n")
    result = draftmark("audit", "--kubeconfig", tmp_path / "config")
    assert_one_line_failure(result, "line 3")
    assert "s3cret" not in result.stderr
