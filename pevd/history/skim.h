/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"

/*
 * For a reader of thousands. Nine tenths of a record are its profile, and this unpacks none of it.
 * So it does not reach the checksum either: whatever is reported has to be read again in full.
 *
 * `part` is less than BOOT_RECORD_ALL, and the record cannot be given more with
 * boot_record_need(). It logs nothing; boot_record_warn_of() says why a file fails.
 */
int boot_record_skim(const char *path, BootRecordPart part, BootRecord **out);
