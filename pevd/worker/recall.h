/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/recall.h"

/* Answers a call about the history on stdout. It logs why it fails, and returns the exit status. */
int recall_run(char *const words[N_RECALL_WORDS]);
