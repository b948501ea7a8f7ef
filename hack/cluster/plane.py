"""etcd and kube-apiserver, with the controller manager and the scheduler on request. There is no kubelet."""

import base64
import json
import re
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hack.cluster import crds
from hack.cluster.api import Api, Object, identify
from hack.cluster.https import HttpsClient
from hack.cluster.process import Process, free_port, local_environment, wait_until
from hack.cluster.tools import tool

_ADMIN = "admin"
_CONTROLLER_MANAGER = "system:kube-controller-manager"
_SCHEDULER = "system:kube-scheduler"
_CLIENT_FLAGS = ("--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000")


class ControlPlane:
    """A context manager. Once entered, `api`, `kubectl` and `kubeconfig` act as the cluster's admin.

    The garbage collector notices new kinds only every 30 s. To collect custom objects at once, call
    `install_crds` first and `start_controller_manager` after it.
    """

    api: Api

    def __init__(
        self,
        *,
        controller_manager: bool = False,
        scheduler: bool = False,
        service_accounts: bool = False,
        api_flags: Sequence[str] = (),
        controller_flags: Sequence[str] = (),
    ) -> None:
        self._with_controller_manager, self._with_scheduler = controller_manager, scheduler
        # Pods need not wait for a default ServiceAccount, nor Nodes for a kubelet.
        self._plugins_off = "TaintNodesByCondition" + ("" if service_accounts else ",ServiceAccount")
        self._api_flags, self._controller_flags = api_flags, controller_flags
        # Services get loopback addresses, so a local process can stand behind one. Each plane has its own
        # range, and listens in it, so that planes running side by side never compete for a port.
        self._network = f"127.{64 + secrets.randbelow(128)}.{secrets.randbelow(256)}"
        self.host = f"{self._network}.1"
        self._tokens = {user: secrets.token_hex(16) for user in (_ADMIN, _CONTROLLER_MANAGER, _SCHEDULER)}
        self.processes: dict[str, Process] = {}
        self.cleanup = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def kubectl(
        self, *args: str | Path, input: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        own = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir / 'kubectl-cache'}"]
        result = subprocess.run(
            [tool("kubectl"), *own, *args],
            input=input or "",
            capture_output=True,
            text=True,
            env=local_environment() | {"KUBERC": "off"},
            timeout=120,
        )
        if check and result.returncode:
            raise RuntimeError(f"kubectl {' '.join(map(str, args))} failed:\n{result.stderr}")
        return result

    def new_namespace(self, prefix: str = "test-") -> str:
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": prefix}}
        answer = self.api.create(namespace)
        if answer.status == 409:  # Kubernetes 1.30 does not try again when the name that it draws is taken.
            answer = self.api.create(namespace)
        return str(answer.check()["metadata"]["name"])

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the API server's series of this name whose labels match these patterns."""
        wanted = "".join(rf'(?=.*\b{label}="(?:{pattern})")' for label, pattern in labels.items())
        text = self.api.request("GET", "/metrics").text
        return sum(map(float, re.findall(rf"^{name}\{{{wanted}.*\}} (\S+)$", text, re.MULTILINE)))

    def token_for(self, namespace: str, service_account: str) -> str:
        path = self.api.path(identify("v1", "ServiceAccount", service_account, namespace), "token")
        answer = self.api.request("POST", path, {"spec": {"expirationSeconds": 30 * 24 * 3600}}).check()
        return str(answer["status"]["token"])

    def kubeconfig_for(self, namespace: str, service_account: str) -> Path:
        """A kubeconfig with the rights of an existing ServiceAccount."""
        token = self.token_for(namespace, service_account)
        return self._write_kubeconfig(f"{namespace}.{service_account}", token)

    def install_crds(self, upstream: bool = False) -> None:
        self.define(*crds.definitions(upstream))

    def define(self, *definitions: Object) -> None:
        """Create CRDs, and wait until their kinds are served."""
        for crd in definitions:
            self.api.create(crd).check()
        kinds = [
            (f"{crd['spec']['group']}/{version['name']}", crd["spec"]["names"]["kind"])
            for crd in definitions
            for version in crd["spec"]["versions"]
            if version["served"]
        ]
        wait_until(lambda: all(self.api.resource(*kind) for kind in kinds), "the CRDs to be served")

    def start_api_server(self) -> None:
        """Start it, or start it again at the same address with the same data."""
        process = self._run(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={self.host}",
            f"--advertise-address={self.host}",
            f"--secure-port={self.port}",
            f"--cert-dir={self.dir}",
            f"--service-cluster-ip-range={self._network}.0/24",
            "--endpoint-reconciler-type=none",  # the others refuse a loopback address
            "--authorization-mode=Node,RBAC",
            f"--token-auth-file={self.dir / 'tokens.csv'}",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            f"--disable-admission-plugins={self._plugins_off}",
            "--feature-gates=MaxUnavailableStatefulSet=true",
            *self._api_flags,
        )
        process.wait_ready(self._api_server_ready)

    def stop_api_server(self) -> None:
        """Kill it, as an outage would."""
        self.processes.pop("kube-apiserver").stop()

    def start_controller_manager(self) -> None:
        process = self._run(
            "kube-controller-manager",
            f"--kubeconfig={self._kubeconfig_of(_CONTROLLER_MANAGER)}",
            "--use-service-account-credentials",
            f"--service-account-private-key-file={self._signing_key}",
            f"--root-ca-file={self.ca}",
            # It would mark every Node unreachable, as none has a kubelet.
            "--controllers=*,-node-lifecycle-controller",
            *_CLIENT_FLAGS,
            *self._controller_flags,
        )
        # One sign of life from the garbage collector, and one from the controller that fills in `view`.
        orphan = identify("v1", "ConfigMap", "garbage-collector-probe", "kube-system")
        gone = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone"}
        orphan["metadata"]["ownerReferences"] = [gone]
        self.api.create(orphan).check()
        view = identify("rbac.authorization.k8s.io/v1", "ClusterRole", "view")
        process.wait_ready(lambda: self.api.get(orphan).status == 404 and self.api.get(view).body["rules"])

    def start_scheduler(self) -> None:
        self._run("kube-scheduler", f"--kubeconfig={self._kubeconfig_of(_SCHEDULER)}", *_CLIENT_FLAGS)

    def _start(self) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="draftmark-plane-"))
        self.cleanup.callback(shutil.rmtree, self.dir, ignore_errors=True)
        self.ca = self.dir / "apiserver.crt"  # the API server writes it, with its CA appended
        self._write_credentials()
        self._start_etcd()
        self.port = free_port(self.host)
        self.url = f"https://{self.host}:{self.port}"
        self.start_api_server()
        client = self.cleanup.enter_context(HttpsClient(self.host, self.port, self.ca))
        self.api = Api(client, self._tokens[_ADMIN])
        self.kubeconfig = self._kubeconfig_of(_ADMIN)
        wait_until(lambda: len(self.api.list("v1", "Namespace")) >= 4, "the built-in namespaces")
        if self._with_controller_manager:
            self.start_controller_manager()
        if self._with_scheduler:
            self.start_scheduler()

    def _start_etcd(self) -> None:
        self._etcd_url = f"http://{self.host}:{free_port(self.host)}"
        peer_url = f"http://{self.host}:0"
        process = self._run(
            "etcd",
            f"--data-dir={self.dir / 'etcd'}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        )
        process.wait_ready(lambda: "ready to serve client requests" in process.log)

    def _run(self, name: str, *flags: str) -> Process:
        process = self.processes[name] = Process([tool(name), *flags], self.dir / f"{name}.log", cwd=self.dir)
        self.cleanup.callback(process.stop)
        return process

    def _api_server_ready(self) -> bool:
        with HttpsClient(self.host, self.port, self.ca, timeout=5) as client:
            return Api(client, self._tokens[_ADMIN]).request("GET", "/readyz").ok

    def _write_credentials(self) -> None:
        self._signing_key = self.dir / "service-accounts.key"
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        self._signing_key.write_bytes(key)
        rows = [
            f"{token},{user},{user}" + (",system:masters\n" if user == _ADMIN else "\n")
            for user, token in self._tokens.items()
        ]
        (self.dir / "tokens.csv").write_text("".join(rows))

    def _kubeconfig_of(self, user: str) -> Path:
        return self._write_kubeconfig(user.removeprefix("system:"), self._tokens[user])

    def _write_kubeconfig(self, name: str, token: str) -> Path:
        ca = base64.b64encode(self.ca.read_bytes()).decode()
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [
                {"name": "local", "cluster": {"server": self.url, "certificate-authority-data": ca}}
            ],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": name}}],
            "current-context": "local",
        }
        file = self.dir / f"{name}.kubeconfig"
        file.write_text(json.dumps(config))
        return file
