"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


class Postgres:
    def __init__(self, programs):
        self._programs = Path(programs)
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp())
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._run("initdb", "--username=deskmate", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        self._start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(self.folder)

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def restart(self):
        """Without warning its clients, as a crash would."""
        self._run("pg_ctl", "stop", "--mode=immediate")
        self._start()

    def _start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", f"--options={options}", f"--log={self.folder / 'log'}")

    def _url(self, name):
        return f"postgresql://deskmate@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, f"--pgdata={self.folder / 'data'}", *arguments]
        subprocess.run(command, check=True, user=self._user, cwd=self.folder, stdout=subprocess.DEVNULL)
