/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/json.h"
#include "model/boot.h"
#include "system/journal.h"

/* How a boot died, and what each CPU was doing. It needs WITH_LAST, and a `death` that is known. */

void death_put_text(const Boot *boot, Buffer *out);
json_object *json_of_death(const Boot *boot);
/* Clear the entry afterwards. */
void death_make_entry(const Boot *boot, JournalEntry *entry, Buffer *message);
