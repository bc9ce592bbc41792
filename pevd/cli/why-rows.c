/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/why-rows.h"

#define DEFAULT_CAUSES 8
#define LINE_WIDTH 100
#define AMOUNT_WIDTH 10

size_t why_limit(const Arguments *args)
{
	return arguments_limit(args, args->given & ARG_JSON ? SIZE_MAX : DEFAULT_CAUSES);
}

void why_print_wrapped(const char *text, int indent)
{
	grid_print_wrapped(text, indent, LINE_WIDTH);
}

void why_print_headings(void)
{
	printf("\n%*s %*s\n", AMOUNT_WIDTH, "TIME", AMOUNT_WIDTH, "SAVES");
}

static void print_row(int64_t time, const char *saving, const char *text)
{
	char amount[AMOUNT_SIZE];

	why_print_wrapped(text, printf("%*s %*s  ", AMOUNT_WIDTH, format_ns(amount, time),
				       AMOUNT_WIDTH, saving));
}

void why_print_cause(int64_t time, int64_t saving, const char *text)
{
	char amount[AMOUNT_SIZE];

	print_row(time,
		  !known(saving) ? "-" :
		  saving == 0	 ? "nothing" :
				   format_ns(amount, saving),
		  text);
}

void why_print_rest(int64_t time, const char *text)
{
	if (time > 0)
		print_row(time, "", text);
}

Grid why_begin_steps(void)
{
	Grid grid = { .n_columns = 5, .left_aligned = 7 << 2 };

	grid_add_headings(&grid, "START TIME TASK OWNER STATE");
	return grid;
}

void why_add_step(Grid *grid, const Step *step, StepWords words)
{
	grid_add(grid, "%.6f", (double)step->start / NSEC_PER_SEC);
	grid_add_amount(grid, step->duration, true);
	grid_add(grid, "%s", words.task ?: "-");
	grid_add(grid, "%s", words.initcall ?: words.unit ?: "-");
	grid_add(grid, "%s%s %s%s", step_state_words[step->state],
		 step->state == STEP_RUNNING || step->state == STEP_UNKNOWN ? ":" : "",
		 words.reason, step->n_folded ? " (and shorter steps)" : "");
}
