/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "config/settings.h"
#include "record/record.h"

/*
 * As boots_store(), but of the retired boots only those stay that a later check can need. It logs why
 * it fails.
 */
int retention_store(const char *directory, Boot *boot, Record *record, const Settings *settings);
