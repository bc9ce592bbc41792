# SPDX-License-Identifier: GPL-2.0
"""The code behind ./dev."""
