/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"

/* One file each. They log why they fail, and otherwise return the exit status. */
int command_status(const Arguments *args);
int command_counts(const Arguments *args);
int command_top(const Arguments *args);
int command_profile(const Arguments *args);
int command_functions(const Arguments *args);
int command_events(const Arguments *args);
int command_timeline(const Arguments *args);
int command_metrics(const Arguments *args);
int command_record(const Arguments *args);
int command_boots(const Arguments *args);
int command_show(const Arguments *args);
int command_why(const Arguments *args);
int command_why_shutdown(const Arguments *args);
int command_trace(const Arguments *args);
int command_blame(const Arguments *args);
int command_diff(const Arguments *args);
int command_accept(const Arguments *args);
int command_check(const Arguments *args);
int command_report(const Arguments *args);
int command_check_config(const Arguments *args);
int command_cmdline(const Arguments *args);

/* The form of `diff` that compares two spans of the history. */
bool diff_is_of_spans(const Arguments *args);
int command_diff_spans(const Arguments *args);
