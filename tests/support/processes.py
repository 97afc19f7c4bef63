import time
from contextlib import suppress

import psutil


def workers(process):
    found = []
    for child in process.children():
        with suppress(psutil.Error):
            if "localbench.backends.worker" in child.cmdline():
                found.append(child)
    return found


def eventually(condition, within=20):
    deadline = time.monotonic() + within
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


def has_ended(process, within=20):
    def ended():
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return eventually(ended, within)


def wait_for_line(process, start):
    """Reads the command's log as far as that line."""
    log = []
    for line in process.stderr:
        if line.startswith(start):
            return
        log.append(line)
    raise AssertionError("".join(log))
