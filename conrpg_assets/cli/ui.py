"""`conrpg ui`: Dagster and MLflow, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.parse import urlsplit

from conrpg_assets.cli.terminal import plain
from conrpg_assets.home import dagster_home, dagster_url, home, inbox, mlflow_url, tracking_uri
from conrpg_models.errors import ConRPGError


def serve() -> None:
    commands = {"Dagster": (dagster_url(), ["dagster", "dev", "-m", "conrpg_assets.definitions"])}
    if not tracking_uri().startswith("http"):
        from conrpg_assets.orchestration.experiment import open_experiment

        open_experiment()
        store = ["--backend-store-uri", tracking_uri(), "--no-serve-artifacts", "--workers", "1"]
        commands["MLflow"] = (mlflow_url(), ["mlflow", "server", *store])
    for name, (url, _) in commands.items():
        _require_free_port(name, url)
    for folder in (home(), inbox()):
        folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {
        "CONRPG_HOME": str(home()),
        "CONRPG_INBOX": str(inbox()),
        "DAGSTER_HOME": str(dagster_home()),
        # Its job workers serve features that ConRPG does not use, and take a gigabyte.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    # Setting a handler also undoes an inherited "ignore", which the servers would keep.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)

    servers: dict[str, subprocess.Popen[bytes]] = {}
    logs = {name: home() / f"{name.lower()}.log" for name in commands}
    try:
        for name, (url, command) in commands.items():
            host, port = _address(url)
            with logs[name].open("wb") as log:
                servers[name] = subprocess.Popen(
                    [sys.executable, "-m", *command, "--host", host, "--port", str(port)],
                    stdout=log,
                    stderr=log,
                    env=environment,
                    start_new_session=True,
                )
        print(f"Dagster: {dagster_url()}\nMLflow: {mlflow_url()}\nInbox: {inbox()}")
        print("They take a few seconds to start. Ctrl-C stops both.", flush=True)
        while not (ended := [name for name, one in servers.items() if one.poll() is not None]):
            time.sleep(0.5)
        last_lines = "\n".join(logs[ended[0]].read_text(errors="replace").splitlines()[-10:])
        raise ConRPGError(f"{ended[0]} stopped. {logs[ended[0]]} ends:\n{plain(last_lines)}")
    except KeyboardInterrupt:
        pass
    finally:
        for server in servers.values():
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGINT)
        for server in servers.values():
            server.wait()


def _address(url: str) -> tuple[str, int]:
    return str(urlsplit(url).hostname), urlsplit(url).port or 0


def _require_free_port(name: str, url: str) -> None:
    try:
        socket.create_server(_address(url)).close()
    except (OSError, ValueError) as error:
        raise ConRPGError(
            f"{name} cannot use {url}: {error}. Set CONRPG_{name.upper()}_PORT to a free port."
        ) from None
