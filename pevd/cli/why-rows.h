/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"
#include "cli/grid.h"
#include "path/path.h"

/* How `why` prints a path, whether it is a boot's or a shutdown's. */

/* How many causes to print. */
size_t why_limit(const Arguments *args);

/* From the column `indent`, where the cursor is. A name is never broken. */
void why_print_wrapped(const char *text, int indent);
void why_print_headings(void);
void why_print_cause(int64_t time, int64_t saving, const char *text);
/* For time that is no single cause's. */
void why_print_rest(int64_t time, const char *text);

/* Returns a grid for the next, with its headings. */
Grid why_begin_steps(void);
void why_add_step(Grid *grid, const Step *step, StepWords words);
