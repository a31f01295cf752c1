"""The clients of fault_overload.py: concurrent ones, ones that send no body, and ones that read no reply."""

import http.client
import json
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from service import Json, Service
from trials import Fault, check, encode

TIMEOUT_SECONDS = 600
READ_BYTES = 1 << 20


def check_refusal(status: int, body: bytes) -> None:
    problem = f"expected 2xx, or 4xx or 503 with a JSON error; got {status}: {body[:200]!r}"
    check(400 <= status < 500 or status == 503, problem)
    try:
        error = json.loads(body)["error"]
        check(error["code"] and error["message"], problem)
    except (ValueError, KeyError, TypeError):
        raise Fault(problem) from None


def send_concurrently(service: Service, client_count: int, target: str, body: Json | None = None) -> Counter[int]:
    """Each client sends one GET, or a POST of `body`, which must be served or refused. Returns the statuses."""
    payload = None if body is None else encode(body)
    headers = {"Authorization": f"Bearer {service.token}", "Content-Type": "application/json"}
    barrier = threading.Barrier(client_count)

    def send_request(_: int) -> int:
        barrier.wait()
        with closing(http.client.HTTPConnection("127.0.0.1", service.port, timeout=TIMEOUT_SECONDS)) as connection:
            connection.connect()
            # A refusal may close the connection before the body is sent. Its reply can still be read.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request("GET" if payload is None else "POST", target, payload, headers)
            reply = connection.getresponse()
            if reply.status >= 300:
                check_refusal(reply.status, reply.read())
            else:
                discard_body(reply)
            return reply.status

    with ThreadPoolExecutor(client_count) as pool:
        return Counter(pool.map(send_request, range(client_count)))


def discard_body(reply: http.client.HTTPResponse) -> None:
    """Raises IncompleteRead if the body is truncated."""
    while reply.read(READ_BYTES):
        pass
    if reply.length:
        raise http.client.IncompleteRead(b"", reply.length)


def send_head(service: Service, method: str, target: str, *headers: str) -> socket.socket:
    """Opens a connection and sends a request's head. A small receive buffer makes an unread reply stall early."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
    client.settimeout(TIMEOUT_SECONDS)
    client.connect(("127.0.0.1", service.port))
    lines = [f"{method} {target} HTTP/1.1", f"Host: 127.0.0.1:{service.port}", f"Authorization: Bearer {service.token}"]
    client.sendall("\r\n".join([*lines, *headers, "", ""]).encode())
    return client


def peek_status(client: socket.socket) -> int:
    """Waits for the reply's status code, and consumes nothing."""
    prefix = client.recv(len("HTTP/1.1 200"), socket.MSG_PEEK)
    if not prefix:
        raise ConnectionResetError("the connection was closed with no reply")
    return int(prefix.split()[1])


def read_reply_head(client: socket.socket) -> http.client.HTTPResponse:
    reply = http.client.HTTPResponse(client)
    reply.begin()
    return reply
