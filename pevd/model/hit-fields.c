/* SPDX-License-Identifier: GPL-2.0 */
#include "model/hit-fields.h"

#include <inttypes.h>

#include "model/boot-request.h"

void hit_read_fields(Reader *in, Arena *arena, BootHit *hit)
{
	hit->fields.items = arena_reserve(arena, NULL, 3, sizeof(BootField));
	for (uint64_t kind; (kind = reader_u64(in)) != HIT_FIELD_END;) {
		BootField field = { reader_string(in), { NULL, kind != HIT_FIELD_TEXT } };
		char digits[24];

		if (field.value.is_number)
			snprintf(digits, sizeof(digits),
				 kind == HIT_FIELD_SIGNED ? "%" PRId64 : "%" PRIu64,
				 reader_u64(in));

		field.value.text = field.value.is_number ? arena_copy(arena, digits) :
							   reader_string(in);
		list_add(arena, &hit->fields, field);
	}
}
