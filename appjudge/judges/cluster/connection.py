"""Joining a Ray cluster, or starting one that nothing outside this machine can reach."""

import importlib.util
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from appjudge.base import SetupError, argument, clip

LOCAL = "local"


def require_ray() -> None:
    if importlib.util.find_spec("ray") is None:
        raise SetupError(f"{argument('ray')} needs the `ray` extra. In appjudge's folder, run: pip install '.[ray]'")


@contextmanager
def connected(address: str, workers: int | None) -> Iterator[int]:
    """Yields the cluster's CPUs. A program that has connected to Ray itself keeps its connection."""
    import ray

    is_ours = not ray.is_initialized()
    try:
        if is_ours:
            _connect(address, workers)
        yield int(ray.cluster_resources().get("CPU", 0))
    finally:
        if is_ours:
            ray.shutdown()


def _connect(address: str, workers: int | None) -> None:
    import ray

    try:
        if address != LOCAL:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            return
        with (
            # Ray's switch for a cluster of one machine, which binds every port to loopback.
            patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"),
            patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
            # Even with reporting and the dashboard off, this process would query the clouds' metadata addresses.
            patch("ray._private.node.Node.start_api_server"),
        ):
            cpus = max(workers or 1, os.cpu_count() or 1)
            ray.init(LOCAL, num_cpus=cpus, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        why = clip(" ".join(str(error).split()), 300)
        raise SetupError(f"Cannot reach the Ray cluster at {address} ({why}). Check it with `ray status`.") from None
