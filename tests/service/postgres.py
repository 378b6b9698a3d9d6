"""A private PostgreSQL server. As a program, runs a command with SCRUTINEER_TEST_POSTGRES set."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


class Postgres:
    """Listens only on a socket in its own folder."""

    def __init__(self, durable=False):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.folder = Path(tempfile.mkdtemp(prefix="scrutineer-postgres-"))
        # It refuses to run as root. Popen(user=) would fork, which gRPC's threads do not survive.
        self.as_user = []
        if os.geteuid() == 0:
            shutil.chown(self.folder, "postgres")
            self.as_user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        self.url = f"postgresql:///postgres?host={self.folder}&user=reviews"
        self._run("initdb", "--no-sync", "--auth=trust", "--username=reviews", "--encoding=UTF8")
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\n")
            settings.write("" if durable else "fsync = off\n")

    def _run(self, program, *arguments, check=True):
        command = [*self.as_user, self.programs / program, "-D", self.folder / "data", *arguments]
        environment = {"LC_ALL": "C"}
        subprocess.run(
            command,
            cwd=self.folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            check=check,
        )

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def crash(self, check=True):
        """Stops it without a checkpoint, so that it must recover from its log."""
        self._run("pg_ctl", "stop", "--mode=immediate", check=check)

    def query(self, sql):
        psql = [self.programs / "psql", "--no-psqlrc", "-At", self.url, "-c", sql]
        return subprocess.run(psql, check=True, capture_output=True, text=True).stdout.strip()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash(check=False)
        shutil.rmtree(self.folder)


if __name__ == "__main__":
    with Postgres() as server:
        code = subprocess.call(
            sys.argv[1:], env={**os.environ, "SCRUTINEER_TEST_POSTGRES": server.url}
        )
    sys.exit(code)
