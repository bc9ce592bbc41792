# SPDX-License-Identifier: GPL-2.0
"""Running programs on the host."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .ui import DevError, say, tail

Command = Sequence[str | Path]
Env = Mapping[str, str]

PROGRESS_SECONDS = 20
JOBS = len(os.sched_getaffinity(0))


def environment(extra: Env | None = None) -> dict[str, str]:
    """Debian's programs first, and nothing that points git at another repository."""
    env = {name: value for name, value in os.environ.items()
           if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
    env["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin:" + env.get("PATH", "")
    env["LC_ALL"] = "C.UTF-8"
    return {**env, **(extra or {})}


def _failure(command: Command, status: int, text: str) -> DevError:
    return DevError(f"{shlex.join(map(str, command))} exited with {status}:\n{tail(text)}")


def output(command: Command, *, cwd: Path | None = None, env: Env | None = None,
           stdin: bytes = b"", check: bool = True) -> str:
    """Run a quick command and return its stdout."""
    done = subprocess.run(command, cwd=cwd, env=environment(env), input=stdin,
                          capture_output=True)
    if check and done.returncode:
        raise _failure(command, done.returncode,
                       (done.stdout + done.stderr).decode(errors="replace"))
    return done.stdout.decode(errors="surrogateescape")


def run(command: Command, *, cwd: Path | None = None, env: Env | None = None,
        stdout: Path | None = None) -> str:
    """Run a slow command, showing its latest line now and then. Returns what it printed."""
    started = time.monotonic()
    with tempfile.NamedTemporaryFile() as log, open(stdout or log.name, "ab") as out, \
            open(log.name, "ab") as err:
        def printed() -> str:
            return Path(log.name).read_text(errors="replace")

        with subprocess.Popen(command, cwd=cwd, env=environment(env), stdin=subprocess.DEVNULL,
                              stdout=out, stderr=err) as child:
            try:
                while not _exits_within(child, PROGRESS_SECONDS):
                    say(f"  {time.monotonic() - started:4.0f} s  {tail(printed(), 1)[:80]}")
            finally:
                child.terminate()
        if child.returncode:
            raise _failure(command, child.returncode, printed())
        return printed()


def _exits_within(child: "subprocess.Popen[bytes]", seconds: float) -> bool:
    try:
        child.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def as_root(command: Command) -> Command:
    if os.geteuid() == 0:
        return command
    if not shutil.which("sudo"):
        raise DevError(f"this step needs root, and there is no sudo: {command[0]}")
    return ["sudo", *command]


def as_owner(command: Command) -> Command:
    """Wrap a command so that the user's files look like root's and it may chroot."""
    return command if os.geteuid() == 0 else ["unshare", "--map-root-user", *command]
