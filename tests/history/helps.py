# SPDX-License-Identifier: GPL-2.0
"""Reads pevctl's help. `run` takes pevctl's arguments, and returns what it prints."""

import re

# The examples of these need the daemon, so tests/vm runs them.
NEED_A_DAEMON = {"status", "metrics", "record"}


def commands(run):
    return re.findall(r"(?m)^  ([a-z][a-z-]*) ", run("--help"))


def options(run, command):
    """Each with the name of its value, or with ""."""
    return dict(re.findall(r"(?m)^  (?:-\w,|   ) (--[a-z-]+) ([A-Z]*)", run(command, "--help")))


def examples(run, command):
    return re.findall(r"(?m)^  pevctl (.*)", run(command, "--help"))
