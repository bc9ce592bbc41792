/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/help.h"

#include "cli/grid.h"

#define WIDTH 80
#define NAME_WIDTH 12
#define OPTION_COLUMN 24

const char *help_join(Buffer *out, const char *const *items, const char *conjunction)
{
	for (const char *const *item = items; *item; item++)
		if (item == items || item[1])
			buffer_printf(out, "%s%s", item == items ? "" : ", ", *item);
		else
			buffer_printf(out, " %s %s", conjunction, *item);

	return out->size > 0 ? (const char *)out->data : "";
}

static void print_overview(void)
{
	puts("Usage: pevctl [COMMAND] [OPTIONS]\n"
	     "\n"
	     "Shows what made a boot slow, and what the kernel has counted and sampled.");

	for (const Command *c = commands; c->name; c++) {
		if (c->group)
			printf("\n%s:\n", c->group);
		printf("  %-*s  %s\n", NAME_WIDTH, c->name, c->summary);
	}

	puts("\n"
	     "Start with \"pevctl why\". \"pevctl help COMMAND\" shows a command's options and\n"
	     "examples, as does --help. Every command takes --json. --version shows the\n"
	     "version. The exit status is 0, or 2 after an error.");
}

static void print_paragraph(const char *text)
{
	putchar('\n');
	grid_print_wrapped(text, 0, WIDTH);
}

static void print_option(const Command *c, const Option *o)
{
	CLEANUP(buffer_clear) Buffer formats = {};
	const char *value = o->value, *help = o->help;
	int column = o->letter ? printf("  -%c, ", o->letter) : printf("      ");

	for (const OptionNote *note = c->notes; note < c->notes + MAX_NOTES; note++)
		if (note->flag == o->flag) {
			value = note->value ?: value;
			help = note->help;
		}

	if (o->flag == ARG_FORMAT) {
		buffer_printf(&formats, "%s ", help);
		help_join(&formats, c->formats, "or");
		if (c->formats[1])
			buffer_printf(&formats, "; the default is %s", c->formats[0]);
		help = formats.error ? help : (const char *)formats.data;
	}

	column += printf("--%s %s", o->name, value ?: "");
	printf("%*s", OPTION_COLUMN - column, "");
	grid_print_wrapped(help, OPTION_COLUMN, WIDTH);
}

static void print_command(const Command *c)
{
	printf("Usage: pevctl %s%s%s [OPTIONS]\n", c->name, c->synopsis ? " " : "",
	       c->synopsis ?: "");
	print_paragraph(c->about);
	if (command_takes(c, ARG_BOOT))
		print_paragraph(
			"A BOOT is 0 for the running boot, -1 for the one before it, a boot ID, or the path of a record. pevctl boots lists them.");

	puts("\nOptions:");
	for (const Option *o = options; o->name; o++)
		if (command_takes(c, o->flag))
			print_option(c, o);

	puts("\nExamples:");
	for (size_t i = 0; i < MAX_EXAMPLES && c->examples[i].what; i++)
		printf("  # %s\n  pevctl %s%s%s\n", c->examples[i].what, c->name,
		       c->examples[i].words[0] ? " " : "", c->examples[i].words);
}

void help_print(const Command *c)
{
	if (c)
		print_command(c);
	else
		print_overview();
}
