import socket

from sketchsearch.errors import Invalid, Unavailable


def require_free(host: str, port: int) -> None:
    """Ray would report a port in use as a crash."""
    socket.create_server((host, port)).close()


def require_head(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise Invalid(f"Give the head node as HOST:PORT, not '{address}'.")
    try:
        socket.create_connection((host, int(port)), timeout=5).close()
    except OSError:
        raise Unavailable(
            f"No head node answers at {address}. 'sketchsearch cluster node' starts one."
        ) from None
