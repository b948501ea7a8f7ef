"""A namespace of a real control plane, and `why` asked about it."""

import json

from click.testing import CliRunner

from hack.cluster import identify, wait_until
from tests.between.build import inside
from tests.why.build import ago
from webhook.cli.main import draftmark


class Team:
    def __init__(self, plane):
        self.plane, self.api, self.kubeconfig = plane, plane.api, plane.kubeconfig
        self.namespace = plane.new_namespace()
        account = identify("v1", "ServiceAccount", "default", self.namespace)
        wait_until(lambda: self.api.get(account).ok, "the default account")

    def create(self, *bodies):
        return [self.api.create(body).check() for body in inside(self.namespace, *bodies)]

    def pods(self, count, **query):
        """Once there are that many, and the scheduler has had its say on each."""

        def placed():
            pods = self.api.list("v1", "Pod", self.namespace, **query)
            is_seen = all(pod["spec"].get("nodeName") or pod["status"].get("conditions") for pod in pods)
            return len(pods) == count and is_seen and pods

        return wait_until(placed, f"{count} pods")

    def report(self, pods, status):
        for pod in pods:
            self.api.patch(pod, {"status": status}, "status").check()

    def warn(self, about, reason, message, seconds_ago=0, field_path="", **fields):
        named = {key: about["metadata"][key] for key in ("name", "namespace", "uid")}
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": "event-", "namespace": self.namespace},
            "involvedObject": {"kind": about["kind"], "fieldPath": field_path, **named},
            "lastTimestamp": ago(seconds_ago),
        }
        self.api.create(event | {"type": "Warning", "reason": reason, "message": message} | fields).check()

    def become_a_viewer(self):
        rbac = "rbac.authorization.k8s.io"
        binding = identify(f"{rbac}/v1", "RoleBinding", "viewer") | {
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "view"},
            "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": self.namespace}],
        }
        self.create(binding)
        viewer = self.api.as_user(f"system:serviceaccount:{self.namespace}:default")
        wait_until(
            lambda: viewer.request("GET", f"/api/v1/namespaces/{self.namespace}/pods").ok, "the rights"
        )
        self.kubeconfig = self.plane.kubeconfig_for(self.namespace, "default")

    def why(self, *words):
        flags = ["--kubeconfig", str(self.kubeconfig), "-n", self.namespace]
        return CliRunner().invoke(draftmark, ["why", *words, *flags])

    def answer(self, target):
        result = self.why(target, "-o", "json")
        assert result.exit_code < 2, result.output
        answer = json.loads(result.stdout)
        assert result.exit_code == bool(answer["causes"])
        return answer

    def causes(self, target):
        return self.answer(target)["causes"]

    def cause(self, target, words):
        """The only one, once the controllers have got that far."""
        wait_until(lambda: any(words in each["message"] for each in self.causes(target)), words, 30)
        (cause,) = self.causes(target)
        return cause
