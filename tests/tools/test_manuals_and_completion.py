# SPDX-License-Identifier: GPL-2.0
"""The man pages and the shells' completion, against the programs themselves."""

import os
import pty
import re
import select
import subprocess

import pytest

from pevdev import paths, product

PROGRAMS = {"pevctl": "bin", "pevd-bootbench": "bin", "pevd": "libexec/pevd"}
OPTION = r"(?<![\w-])--[a-z][a-z-]*"


@pytest.fixture(scope="module")
def usr(build_dir, tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    product.install(root)
    return root / "usr"


def run(usr, program, *args):
    return subprocess.run([usr / PROGRAMS[program] / program, *args], text=True,
                          stdin=subprocess.DEVNULL, capture_output=True)


def page(usr, name):
    text = next(usr.glob(f"share/man/man?/{name}.?")).read_text()
    return re.sub(r"\\f[BIR]|\\&", "", text).replace("\\-", "-")


def options_in_help(usr, program):
    """Not those in the examples, which may be another program's."""
    text = re.split(r"(?i)\nexamples?:", run(usr, program, "--help").stdout)[0]
    return set(re.findall(OPTION, text))


def commands(usr):
    return set(re.findall(r"(?m)^  ([a-z][a-z-]*)\b", run(usr, "pevctl", "--help").stdout))


def taken_by(usr, command):
    text = run(usr, "pevctl", command, "--help").stdout
    return set(re.findall(r"(?m)^  (?:-\w,|   ) (--[a-z-]+)", text))


def bash(usr, *words):
    done = subprocess.run(
        ["bash", "-c", """
            . "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            read -r _ _ function _ < <(complete -p "$1")
            compopt() { :; }
            "$function" "$1" "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}"
        """, usr / "share/bash-completion/completions" / words[0], *words],
        text=True, capture_output=True, check=True)
    assert done.stderr == ""
    return set(done.stdout.split())


@pytest.fixture(scope="module")
def zsh(usr):
    """Types a line and a tab into a real zsh, and returns what it would have offered."""
    ours, theirs = pty.openpty()

    def send(text):
        os.write(ours, text.encode())
        seen = b""
        while b"<end>" not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 65536)
        return set(re.findall(r"<word>([^<]+)<", seen.decode()))

    with subprocess.Popen(["zsh", "-fi"], stdin=theirs, stdout=theirs, stderr=theirs,
                          start_new_session=True) as shell:
        try:
            send(f"""
                fpath=({usr}/share/zsh/vendor-completions $fpath); autoload compinit; compinit -uD
                compadd() {{
                    local -a found
                    [[ " $* " != *" -"[ADO]" "* ]] && builtin compadd -O found "$@"
                    (($#found)) && printf '<w''ord>%s<\\n' $found
                    builtin compadd "$@"
                }}
                offer() {{ zle complete-word; BUFFER=; print '<e''nd>' }}
                zle -N offer; bindkey '^I' offer; unsetopt autolist; print '<e''nd>'
                """)
            yield lambda _, *words: send(" ".join(words) + "\t")
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)


@pytest.fixture(params=["bash", "zsh"])
def complete(request):
    return bash if request.param == "bash" else request.getfixturevalue("zsh")


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_tells_its_version(usr, program):
    assert re.fullmatch(rf"{program} [\d.]+\n", run(usr, program, "--version").stdout)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_man_page_has_the_options_of_its_program_and_no_others(usr, program):
    expected = options_in_help(usr, program)
    if program == "pevctl":
        expected = expected.union(*(taken_by(usr, command) for command in commands(usr)))
    text = page(usr, program).split(".SH EXAMPLE")[0]
    assert set(re.findall(OPTION, text)) == expected


def test_pevctls_man_page_has_its_commands_and_no_others(usr):
    section = page(usr, "pevctl").split(".SH COMMANDS")[1].split(".SH ")[0]
    assert set(re.findall(r"(?m)^([a-z][a-z-]*).*\n\.RS", section)) == commands(usr) | {"help"}


def test_the_settings_man_page_has_each_key_and_no_others(usr):
    sources = "".join(path.read_text() for path in (paths.CHECKOUT / "pevd/config").glob("*.c"))
    keys = set(re.findall(r'\.name = "(\w+)", \.set', sources))
    assert set(re.findall(r"\b([A-Z]\w+)=", page(usr, "pevd.conf"))) == keys


def test_a_shell_offers_pevctls_commands(usr, complete):
    assert complete(usr, "pevctl", "") == commands(usr) | {"help"}
    assert complete(usr, "pevctl", "help", "b") == {"blame", "boots"}


def test_a_shell_offers_the_options_that_each_command_takes(usr, complete):
    for command in commands(usr):
        assert complete(usr, "pevctl", command, "--") == taken_by(usr, command), command


def test_a_shell_offers_each_commands_own_formats(usr, complete):
    for command in commands(usr):
        refusal = run(usr, "pevctl", command, "--format", "none").stderr
        formats = re.split(", | or ", re.search(r"; use (.*)\.$", refusal)[1])
        assert complete(usr, "pevctl", command, "--format", "") == set(formats), command
    assert complete(usr, "pevctl", "--json", "profile", "--format", "p") == {"pprof", "perf"}


def test_a_shell_offers_the_options_of_pevd_bootbench(usr, complete):
    assert complete(usr, "pevd-bootbench", "--") == options_in_help(usr, "pevd-bootbench")
