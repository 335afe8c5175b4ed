"""Calls a function in a new Python process, which passes its log back and ends with its parent."""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from conrpg_models.errors import ConRPGError

_SECONDS_TO_END = 5


def call_in_fresh_process(
    function: Callable[..., None], *arguments: Any, log: Callable[[str], None]
) -> None:
    """`function` gets the arguments, and then a log."""
    # Not multiprocessing, which would run the caller's main script again.
    command = [sys.executable, "-P", "-m", __name__]
    pipe, environment = subprocess.PIPE, {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as child:
        assert child.stdin and child.stdout
        try:
            pickle.dump((function, arguments), child.stdin)
            child.stdin.flush()
            while isinstance(message := pickle.load(child.stdout), str):
                log(message)
        except EOFError, BrokenPipeError:
            message = ConRPGError(
                f"A stage's process ended with status {child.wait()}, perhaps for lack of memory. "
                "The same command resumes it."
            )
        finally:
            # Killed at once, it would leave its semaphores behind, and a warning about them.
            with suppress(subprocess.TimeoutExpired):
                child.wait(_SECONDS_TO_END)
            child.kill()
    if message:
        raise message


def _end_with_parent() -> None:
    # The parent holds the corpus's lock, so nothing may be written once it is gone.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _serve() -> None:
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(message: str | BaseException | None) -> None:
        pickle.dump(message, channel)
        channel.flush()

    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        function(*arguments, send)
    except (ConRPGError, KeyboardInterrupt) as error:
        send(error)
    except Exception:
        send(RuntimeError(traceback.format_exc()))
    else:
        send(None)


if __name__ == "__main__":
    with suppress(BrokenPipeError, KeyboardInterrupt):
        _serve()
