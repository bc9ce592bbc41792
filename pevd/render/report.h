/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/check.h"
#include "base/buffer.h"

/* Appends the HTML page of a check that has been run. It logs why it fails. */
int report_put(Check *check, Buffer *out);
