/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/*
 * The parts of `pevctl metrics`. The families are a JSON list, which --json prints and from which
 * the text is made. A sample joins its family whenever it is added, so callers need keep no order.
 */

/* It is a counter if its name ends in _total, and otherwise a gauge. */
typedef struct Family {
	const char *name; /* without "pevd_" */
	const char *help;
} Family;

/* Names and values by turns. The values must be text. */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* metrics-text.c. `labels` may be NULL. A family whose name has "_seconds" takes nanoseconds. */
void families_add(json_object *families, const Family *family, const char *const *labels,
		  uint64_t value);
/* Unknown is absent: a `value` of NULL adds nothing. */
void families_add_known(json_object *families, const Family *family, const char *const *labels,
			json_object *value);
void families_put_text(json_object *families, Buffer *out);

/* metrics-snapshot.c. With a `snapshot` of NULL it says only that pevd is down. */
void families_add_snapshot(json_object *families, json_object *snapshot);
/* metrics-boot.c: the phases and the verdict. What it cannot read, it logs and leaves out. */
void families_add_boot(json_object *families, json_object *snapshot);
