# SPDX-License-Identifier: GPL-2.0
"""./dev lint. Each linter raises DevError with its findings."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import apt, cache, drift, kernel, packages, paths, proc, product, series, source
from .ui import DevError, say

SHELL = re.compile(rb"#!\S*[/ ](env )?(ba|da)?sh\b")
INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)
PYTHON = re.compile(rb"#!.*python")


def _files(*suffixes: str, shebang: re.Pattern[bytes] | None = None) -> list[str]:
    """Tracked files, and new ones that git does not ignore."""
    listing = proc.output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard",
                           ":!kernel-patches"], cwd=paths.CHECKOUT)

    def wanted(path: Path) -> bool:
        return path.is_file() and not path.is_symlink() and (
            path.suffix in suffixes or bool(shebang and shebang.match(path.read_bytes())))

    return sorted({name for name in listing.split("\0") if wanted(paths.CHECKOUT / name)})


def _passed(key: str) -> Path:
    """The file that is there once a slow linter has passed the input with this key."""
    folder = paths.cache() / "lint"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / key


def _check(*commands: proc.Command, key: Callable[[proc.Command], str] | None = None) -> None:
    """Run the commands side by side, and report all that those which fail printed."""
    def findings(command: proc.Command) -> str:
        stamp = _passed(key(command)) if key else None
        if stamp and stamp.exists():
            return ""
        done = subprocess.run(command, cwd=paths.CHECKOUT, env=proc.environment(),
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace")
        if stamp and not done.returncode:
            stamp.touch()
        return (done.stdout or f"{command[0]} failed\n") if done.returncode else ""

    with ThreadPoolExecutor(proc.JOBS) as pool:
        if found := "".join(pool.map(findings, commands)):
            raise DevError(found.rstrip())


def clang_format() -> None:
    _check(["clang-format", "--dry-run", "--Werror", *_files(".c", ".h")])


def compiler() -> None:
    product.build()


def _with_headers(path: Path, found: set[Path]) -> set[Path]:
    if path.is_file() and path not in found:
        found.add(path)
        for name in INCLUDE.findall(path.read_text()):
            for folder in path.parent, paths.CHECKOUT / "pevd":
                _with_headers(folder / name, found)
    return found


def clang_tidy() -> None:
    shared = cache.key(apt.installed_version("clang-tidy"), *(
        (paths.CHECKOUT / name).read_bytes() for name in (".clang-tidy", "meson.build")))

    def key(command: proc.Command) -> str:
        inputs = sorted(_with_headers(paths.CHECKOUT / command[-1], set()))
        return cache.key(shared, *(path.read_bytes() for path in inputs))

    folder = product.build()
    compiled = {Path(entry["directory"], entry["file"]).resolve()
                for entry in json.loads((folder / "compile_commands.json").read_text())}
    _check(*(["clang-tidy", "--quiet", "-p", str(folder), name]
             for name in _files(".c") if paths.CHECKOUT / name in compiled), key=key)


def shellcheck() -> None:
    _check(["shellcheck", *_files(".sh", shebang=SHELL)])


def flake8() -> None:
    _check([sys.executable, "-m", "flake8", *_files(".py", shebang=PYTHON)])


def mypy() -> None:
    typed = [name for name in _files(".py", shebang=PYTHON) if not name.startswith("tests/")]
    _check([sys.executable, "-m", "mypy", "--strict", "--scripts-are-modules",
            "--cache-dir", paths.cache() / "mypy", *typed])


def checkpatch() -> None:
    def key(command: proc.Command) -> str:
        """Most patches are the same in both lines, but for their line numbers."""
        return cache.key("checkpatch", source.installed().version,
                         re.sub(rb"(?m)^@@ .*", b"", Path(command[-1]).read_bytes()))

    with source.installed().patched(series.read(series.BACKPORT)) as tree:
        for folder in series.MAIN, series.BACKPORT:
            # Not from the checkout: checkpatch takes a file that git tracks for source.
            _check(*(["env", f"--chdir={tree.path}", *series.CHECKPATCH, str(folder / patch.name)]
                     for patch in series.read(folder)), key=key)


def sparse() -> None:
    added = [name for patch in kernel.patches_of("patched") for name in patch.added_files]
    sources = [name for name in added if name.endswith(".c") and not name.startswith("tools/")]
    stamp = _passed(cache.key(apt.installed_version("sparse"), kernel.build_key("patched")))
    if not sources or stamp.exists():
        return
    with kernel.configured("patched") as build:
        build.make("prepare")
        printed = build.make("C=2", *(name.removesuffix(".c") + ".o" for name in sources))
    ours = re.compile(rf"({'|'.join(map(re.escape, added))}):\d+:\d+: (warning|error)")
    if found := [line for line in printed.splitlines() if ours.search(line)]:
        raise DevError("\n".join(found))
    stamp.touch()


LINTERS: dict[str, Callable[[], None]] = {
    "clang-format": clang_format,
    "compiler": compiler,
    "clang-tidy": clang_tidy,
    "shellcheck": shellcheck,
    "flake8": flake8,
    "mypy": mypy,
    "checkpatch": checkpatch,
    "sparse": sparse,
    "kernel-drift": drift.check,
}


def run(chosen: Sequence[str]) -> int:
    if unknown := [name for name in chosen if name not in LINTERS]:
        raise DevError(f"no linter named {unknown[0]}; there are: {' '.join(LINTERS)}")
    apt.install(packages.LINT)
    failed = []
    for name in chosen or LINTERS:
        try:
            LINTERS[name]()
        except DevError as error:
            print(error)
            failed.append(name)
        print(f"{name}: {'FAILED' if name in failed else 'ok'}", flush=True)
    if failed:
        say(f"lint failed: {' '.join(failed)}")
    return 1 if failed else 0
