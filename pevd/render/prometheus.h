/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/brief.h"
#include "base/buffer.h"
#include "model/snapshot.h"

/* What `pevctl metrics` prints. A series joins its family whenever it is added, in any order. */

/* It is a counter if its name ends in _total, and otherwise a gauge. */
typedef struct Family {
	const char *name; /* without "pevd_" */
	const char *help;
} Family;

typedef struct Series {
	Names labels; /* names and values by turns */
	uint64_t value; /* in nanoseconds if the family's name has "_seconds" */
} Series;

typedef struct Exposition {
	Arena arena;
	LIST(struct FamilySeries {
		const Family *family;
		LIST(Series) series;
	})
	families;
} Exposition;

void exposition_clear(Exposition *e);

/* The values must be text. */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* prometheus-text.c. `labels` may be NULL. A value that is UNKNOWN adds nothing. */
void exposition_add(Exposition *e, const Family *family, const char *const *labels, int64_t value);
void exposition_put_text(const Exposition *e, Buffer *out);
void exposition_put_json(const Exposition *e, Buffer *out);

/* prometheus-snapshot.c. With NULL it says only that pevd is down. */
void exposition_add_snapshot(Exposition *e, const Snapshot *s);

/* prometheus-boot.c: the phases, from the running boot's record or else as pevd has them. */
void exposition_add_boot(Exposition *e, const Boot *boot);
void exposition_add_live_phases(Exposition *e, const Snapshot *s);
void exposition_add_brief(Exposition *e, const Brief *brief);
