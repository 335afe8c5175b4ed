"""Joins the user's Ray cluster, or starts one on this machine."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from conrpg_models.errors import ConRPGError


@contextmanager
def on_loopback() -> Iterator[None]:
    """For starting Ray's nodes, so that they listen and speak on this machine only."""
    with (
        # Otherwise Ray puts this machine's outer address in the place of 127.0.0.1.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # With the dashboard and usage statistics off, this server still asks clouds for metadata.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """A caller's own connection to Ray is used as it is."""
    if ray.is_initialized():
        yield
        return
    quietly = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if not address:
            with on_loopback():
                ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **quietly)
        elif _reachable_host(address) in ("127.0.0.1", "localhost"):
            with on_loopback():
                ray.init(address, **quietly)
        else:
            ray.init(address, **quietly)
        yield
    finally:
        ray.shutdown()


def _reachable_host(address: str) -> str | None:
    """Ray would go on trying for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 0), timeout=10).close()
    except (OSError, ValueError) as error:
        raise ConRPGError(
            f"Cannot reach Ray at {address}: {error}. Give compute.address as HOST:PORT."
        ) from None
    return parts.hostname
