"""Small servers on loopback, for what lies between a client and its cluster."""

import select
import socket
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import dumps


class Handler(BaseHTTPRequestHandler):
    def reply(self, body, status=200):
        content = dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Echo(Handler):
    def do_GET(self):
        peer = isinstance(self.connection, ssl.SSLSocket) and self.connection.getpeercert()
        self.reply({"authorization": self.headers["Authorization"], "has_certificate": bool(peer)})


class Tunnel(Handler):
    """A proxy that notes each login, and leads only to `server.target` whatever it is asked for."""

    def do_CONNECT(self):
        self.server.seen.append(self.headers["Proxy-Authorization"])
        with socket.create_connection(self.server.target) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while ready := select.select(list(other), [], [], 30)[0]:
                if not (data := ready[0].recv(65536)):
                    break
                other[ready[0]].sendall(data)


@contextmanager
def serving(handler, certificates=None, client_authority=None):
    """With a folder that holds tls.crt and tls.key, over TLS."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "tls.crt", certificates / "tls.key")
            if client_authority:
                context.verify_mode = ssl.CERT_OPTIONAL
                context.load_verify_locations(client_authority)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.seen = []
        server.url = f"{'https' if certificates else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
