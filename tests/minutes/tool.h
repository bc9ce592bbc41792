/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/history.h"
#include "history/writer.h"

#define DEFAULT_LIMITS ((HistoryLimits){ NSEC_PER_MINUTE * 60 * 24 * 7, 128 << 20 })

/* Each takes the words after the folder; minutes-tool.c says what they are. */
int write_described(const char *folder, char **words);
int write_busy(const char *folder, char **words);
int print_answer(const char *folder, char **words);

/* The value of the word NAME=VALUE, or else the default. */
const char *option(char **words, const char *name, const char *otherwise);
/* From seconds with up to nine decimals. */
int64_t to_ns(const char *seconds);
