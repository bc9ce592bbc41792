# SPDX-License-Identifier: GPL-2.0
"""./dev bench: what pevd costs, beside its peers. docs/cost.md has the method."""
