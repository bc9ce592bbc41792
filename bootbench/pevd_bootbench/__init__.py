# SPDX-License-Identifier: GPL-2.0
"""The host's side of pevd-bootbench. Private: the interface is the command."""
