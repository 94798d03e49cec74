import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers import process, read_content
from tests.documents import lines

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(autouse=True)
def fresh_workers():
    process.stop_workers()
    yield
    process.stop_workers()


def worker_ids():
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended.
            ours = f"PPid:\t{os.getpid()}\n" in (folder / "status").read_text()
            found += [int(folder.name)] if ours and b"handbook.readers" in (folder / "cmdline").read_bytes() else []
    return found


@on_linux
def test_a_file_that_needs_too_much_memory_is_refused_and_the_next_is_read(monkeypatch):
    monkeypatch.setattr(process, "MAX_MEMORY_BYTES", 100_000_000)
    page = "<table><tr>" + "<td colspan=100 rowspan=0>x" * 100 + "<tr>" * 5000
    with pytest.raises(ToolError, match="more than 100 MB of memory"):
        read_content("a.html", page.encode())
    assert lines("a.md", "Fine.") == ["Fine."]


@on_linux
def test_a_file_that_takes_too_long_is_stopped_and_the_next_is_read():
    with pytest.raises(ToolError, match=r"more than 0\.05 s"):
        read_content("a.md", b"- item\n" * 500_000, seconds=0.05)
    assert worker_ids() == []
    assert lines("a.md", "Fine.") == ["Fine."]


@on_linux
def test_one_worker_serves_many_files_without_secrets_and_is_replaced_if_it_dies(monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-secret")
    lines("a.md", "One.")
    [first] = worker_ids()
    lines("a.html", "Two.")
    assert worker_ids() == [first]
    assert b"xoxb-secret" not in Path(f"/proc/{first}/environ").read_bytes()
    assert "numpy" not in Path(f"/proc/{first}/maps").read_text()
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert lines("a.md", "Three.") == ["Three."]


def test_threads_each_get_their_own_file():
    with ThreadPoolExecutor(5) as threads:
        assert list(threads.map(lambda n: lines("a.md", f"Text {n}"), range(40))) == [[f"Text {n}"] for n in range(40)]
