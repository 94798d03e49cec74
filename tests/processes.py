"""Real `deskmate` processes."""

import os
import subprocess
import sys
from contextlib import contextmanager


def start(stderr=None, sample=True, **variables):
    command = [sys.executable, "-m", "deskmate", "serve", *(["--sample"] if sample else [])]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=os.environ | variables)


def run(*arguments):
    """Any other command."""
    return subprocess.Popen([sys.executable, "-m", "deskmate", *arguments], stdout=subprocess.PIPE, text=True)


def address(process):
    """Waits until it listens."""
    if not hasattr(process, "banner"):
        process.banner = ""
        while "Listening:" not in process.banner and (line := process.stdout.readline()):
            process.banner += line
    return process.banner.split()[-1]


def kill(process):
    process.kill()
    process.communicate()


@contextmanager
def serve(**options):
    """Waits until it listens, and kills it on the way out."""
    process = start(**options)
    try:
        address(process)
        yield process
    finally:
        kill(process)
