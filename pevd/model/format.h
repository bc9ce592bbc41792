/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/* Values as people read them. These return `out`. */

#define AMOUNT_SIZE 32
#define DATE_SIZE 64

char *format_ns(char out[AMOUNT_SIZE], uint64_t ns);
/* Of a long time, in its two largest units, as in "1 h 5 min". */
char *format_length(char out[AMOUNT_SIZE], uint64_t ns);
/* So many a second, without the "/s". A rate of time is a percentage. */
char *format_rate(char out[AMOUNT_SIZE], double rate, bool is_ns);
char *format_bytes(char out[AMOUNT_SIZE], uint64_t bytes);
/* In local time, or "-" if it is unknown. */
char *format_date(char out[DATE_SIZE], int64_t realtime);

/* How a boot stood when it was recorded, or NULL if it had finished. */
const char *format_unfinished(BootEnd end);
