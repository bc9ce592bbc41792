# SPDX-License-Identifier: GPL-2.0
"""Each command's help, and what a mistyped command line is told."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import helps
from recording import WAITS, history, record, save, stored_name

FIXTURES = Path(__file__).parent.parent / "fixtures"


def test_the_overview_is_short_and_has_every_way_to_it(pevctl):
    overview = pevctl("help")
    assert overview == pevctl("--help") == pevctl("-h") == pevctl("help", "help")
    assert len(overview.splitlines()) < 45 and len(helps.commands(pevctl)) >= 20
    assert max(map(len, overview.splitlines())) <= 80


def test_each_command_has_a_help_of_its_own_with_an_example(pevctl):
    for command in helps.commands(pevctl):
        text = pevctl("help", command)
        assert text == pevctl(command, "--help") == pevctl("-h", command)
        assert text.startswith(f"Usage: pevctl {command} ")
        assert max(map(len, text.splitlines())) <= 80, command
        assert {words.split()[0] for words in helps.examples(pevctl, command)} == {command}


def test_a_command_takes_the_options_in_its_help_and_no_others(pevctl):
    own = {command: helps.options(pevctl, command) for command in helps.commands(pevctl)}
    every = {option: value for options in own.values() for option, value in options.items()}
    del every["--help"]

    for command, options in own.items():
        for option, value in every.items():
            # With no format of that name, nothing is run.
            words = [] if option == "--format" else [option, "1"] if value else [option]
            error = pevctl.error(command, *words, "--format", "none")
            assert (f"{command} has no {option}," in error) == (option not in options), error


def test_the_manuals_table_says_which_command_takes_which_option(pevctl):
    text = (FIXTURES.parent.parent / "docs/pevctl.md").read_text()
    head, _, *rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in re.search(
        r"\| Command \| `--boot`.*?\n\n", text, re.S)[0].strip().splitlines()]
    columns = [set(re.findall(r"`(.+?)`", cell)) for cell in head[1:]]

    assert {command: {option for options, cell in zip(columns, row[1:]) if cell
                      for option in options}
            for row in rows for command in re.findall(r"`(.+?)`", row[0])} == {
        command: set(helps.options(pevctl, command)) & set().union(*columns)
        for command in helps.commands(pevctl)}


def test_every_example_runs(pevctl, home):
    """Where it can, a command gets a copy of /var/lib/pevd in place of this machine's."""
    boots = home / "copy/boots"
    boots.mkdir(parents=True)
    real = [WAITS / "socket.tar", FIXTURES / "shutdowns/slow.tar", WAITS / "ordinary.tar",
            WAITS / "lock.tar"]
    for n, path in enumerate(real, 1):
        boot = pevctl.json("show", shutil.copyfile(path, home / "real.tar"))
        boot.update(number=n, functions=record()["functions"], hostname="board",
                    machine_id="ab" * 16)
        save(boots / f"{n:08}-{boot['boot_id']}.json.gz", boot)
    boots.chmod(0o777)
    shutil.copytree(FIXTURES / "history-v1", home / "copy/history")
    history(home / "old", *range(1, 13))
    history(home / "new", *range(13, 18))
    for n in range(40):
        save(home / f"fleet/{n % 2}" / stored_name(n), record(n, machine_id=str(n % 2) * 32))
    (home / "new.conf").write_text("[Event page_faults]\nPeriod=1000\n")

    for command in set(helps.commands(pevctl)) - helps.NEED_A_DAEMON:
        for example in helps.examples(pevctl, command):
            words = shlex.split(example)
            if "--directory" in helps.options(pevctl, command) and not {"old", "fleet"} & {*words}:
                words += ["-D", boots]
            done = pevctl.run(*words)
            assert done.returncode in ([0, 3] if command == "check" else [0]), done
            assert "-o" not in words or (home / words[words.index("-o") + 1]).stat().st_size > 0


@pytest.mark.parametrize("line, message", [
    ("balme", 'no command called "balme". Did you mean blame? pevctl help lists'),
    ("help prof", "Did you mean profile?"),
    ("dance", 'no command called "dance". pevctl help lists the commands.'),
    ("top --untl 03:00", "no option --untl. Did you mean --until? See pevctl top --help."),
    ("top --limt=3", "no option --limt. Did you mean --limit?"),
    ("why -json", "no option -json. Did you mean --json?"),
    ("blame -x", "no option -x. See pevctl blame --help."),
    ("--colour", "no option --colour. See pevctl --help."),
    ("top --pid 1", "Select with --unit"),
    ("blame --by unit", "blame has no --by, which is for top. See pevctl blame --help."),
    ("status -n 3", "status has no --limit, which is for why, blame, boots,"),
    ("status now", 'status takes no argument, and was given "now"'),
    ("top --boot", "--boot needs a value, as in --boot BOOT."),
    ("profile -o --json", "--output needs a value"),
    ("why --steps=3", "--steps takes no value."),
    ("top --limit many", '--limit takes a number, not "many".'),
    ("top --unit a -u b", '--unit is given twice, as "a" and as "b".'),
    ("top -1 --boot -2", 'top takes one boot, and was given "-2" and "-1".'),
    ("counts --cpu 0 --per-cpu", "--cpu and --per-cpu exclude each other."),
    ("check --baseline a --budgets-only", "--baseline and --budgets-only exclude each other."),
    ("diff -b -1 0", "For two boots, run pevctl diff -1 0."),
    ("diff -b -1 1:00..2:00 2:00..3:00", "leave out --boot"),
    ("record --format tar", "add -o FILE")])
def test_a_mistake_is_told_its_cause_and_the_way_on(pevctl, line, message):
    error = pevctl.error(*line.split())
    assert message in error and error.count("\n") == 1
