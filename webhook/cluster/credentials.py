"""From a kubeconfig or a pod's service account to an authenticated client."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import urllib3
from kubernetes import client, config

from webhook.errors import UsageError

_POOLED_CONNECTIONS = 16
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class Credentials:
    """Where they come from. With none of these set, KUBECONFIG or ~/.kube/config, as for kubectl."""

    kubeconfig: Path | None = None
    context: str | None = None
    in_cluster: bool = False

    def api_client(self) -> Any:
        settings = client.Configuration()
        settings.host = ""  # The default, http://localhost, is nobody's cluster.
        if self.in_cluster:
            with _explained("cannot use the pod's service account (is this running in a cluster?)"):
                config.load_incluster_config(settings)
        else:
            self._load_kubeconfig(settings)
        # A pooled connection may have been closed by the server. Callers decide on any other retry.
        settings.retries = urllib3.Retry(1, redirect=False, respect_retry_after_header=False)
        settings.connection_pool_maxsize = _POOLED_CONNECTIONS
        warnings.simplefilter(
            "ignore", urllib3.exceptions.InsecureRequestWarning
        )  # The kubeconfig asked for it.
        logging.getLogger("urllib3").setLevel(logging.ERROR)
        api = client.ApiClient(settings)
        api.user_agent = "draftmark"
        return api

    def namespace(self) -> str:
        """Where kubectl would put an object that names no namespace."""
        with _explained("cannot tell the namespace of the context"):
            if self.in_cluster:
                return _POD_NAMESPACE.read_text().strip() or "default"
            contexts, current = config.list_kube_config_contexts(self._files)
            chosen = next((each for each in contexts if each["name"] == self.context), current)
        return str(chosen["context"].get("namespace") or "default")

    @property
    def _files(self) -> str:
        return str(self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")

    def _load_kubeconfig(self, settings: Any) -> None:
        files = self._files
        if not any(os.path.exists(os.path.expanduser(file)) for file in files.split(os.pathsep)):
            raise UsageError(f"there is no kubeconfig at {files}; give --kubeconfig FILE or --in-cluster")
        with _explained(f"cannot use the kubeconfig {files}"):
            config.load_kube_config(files, self.context, settings, persist_config=False)
        if not str(settings.host).startswith(("https://", "http://")):
            raise UsageError(f"cannot use the kubeconfig {files}: its cluster has no https:// server")


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    """The loaders raise anything at all on a malformed file, and only log a failing credential plugin."""
    logged: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            logged.append(record.getMessage())
        return False

    logging.root.addFilter(keep)
    try:
        yield
    except (config.ConfigException, OSError) as error:
        logged.append(str(error))
    except Exception:  # Its text could quote a line with a token.
        logged.append("it is malformed")
    finally:
        logging.root.removeFilter(keep)
    if logged:
        raise UsageError(f"{failure}: {' '.join(logged[0].split())}")
