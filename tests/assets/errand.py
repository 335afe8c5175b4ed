"""Work for a fresh process. It imports little, so that the process starts at once."""

import atexit
import multiprocessing
import os
import time

from conrpg_models.errors import ConRPGError


def act(how, log):
    print("not part of the log")
    log(str(os.getpid()))
    if how == "refuse":
        raise ConRPGError("Bad input.")
    if how == "crash":
        raise KeyError("a slip")
    if how == "die":
        os._exit(9)
    if how == "hang":
        time.sleep(60)


def hold_a_lock(log):
    """As tqdm does, in a process that is slow to end."""
    atexit.register(lambda lock: time.sleep(0.3), multiprocessing.RLock())
    log("held")
