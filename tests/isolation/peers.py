"""Connections that send exactly what a test says, and what a worker has used."""

import http.client
import re
import socket
import ssl
from pathlib import Path

import msgspec

from hack.cluster.process import descendants

MEBIBYTE = 1 << 20


def connect(server):
    plain = socket.create_connection((server.host, server.port), timeout=30)
    return ssl.create_default_context(cafile=server.ca).wrap_socket(plain, server_hostname=server.host)


def head(framing):
    return (
        b"POST /validate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n%b\r\n\r\n"
        % framing
    )


def answer(peer):
    response = http.client.HTTPResponse(peer)
    response.begin()
    return response.status, response.read()


def compact(value):
    return msgspec.json.encode(value)


def peak_mb(server):
    """The most that any worker has held at once, with the pages that it shares."""
    states = (Path(f"/proc/{pid}/status").read_text() for pid in descendants(server.pid))
    return max(int(re.search(r"VmHWM:\s+(\d+)", state)[1]) for state in states) * 1024 / 1e6


def with_deep_fields(body, levels):
    """As JSON. The API server stores it, though Python cannot write or read it."""
    entry = {"manager": "deep", "operation": "Update", "apiVersion": body["apiVersion"]}
    entry |= {"fieldsType": "FieldsV1", "fieldsV1": "DEEP"}
    marked = body | {"metadata": body["metadata"] | {"managedFields": [entry]}}
    return compact(marked).replace(b'"DEEP"', b'{"f:a":' * levels + b"{}" + b"}" * levels)
