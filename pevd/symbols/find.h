/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* Finds the files that are known only by their build IDs. model/finding.h has its input. */
int find_files(void);
