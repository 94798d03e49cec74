"""Refuses every connection that leaves this machine. Subprocesses get it through PYTHONPATH."""

import ipaddress
import sys

blocking = True


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _audit(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if blocking and not is_local(host):
        raise PermissionError(f"Tests may connect only to loopback, not to {host}")


sys.addaudithook(_audit)
