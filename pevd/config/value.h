/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "config/loader.h"

#define BLANKS " \t"

/* These three work in place. The first trims, and takes off one pair of quotes around the whole. */
char *value_unquote(char *text);
/* The first word, unquoted. `*text` becomes the rest, unquoted too. */
char *value_take_word(char **text);
char *value_lower(char *text);

/* 1 for yes, 0 for no, and -EINVAL, with no problem added, for anything else. */
int value_truth(const char *text);

/* These leave `out` alone if they fail. The problem names the key that is being read. */
int value_boolean(Loader *l, const char *text, bool *out);
int value_number(Loader *l, const char *text, uint64_t min, uint64_t max, uint64_t *out);
int value_size(Loader *l, const char *text, uint64_t min, uint64_t max, uint64_t *out);
/* Zero is one too. */
int value_span(Loader *l, const char *text, uint64_t *ns);

int value_check_name(Loader *l, const char *name);
int value_check_event_name(Loader *l, const char *name);
int value_check_function_glob(Loader *l, const char *glob);
