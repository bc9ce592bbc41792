/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"

#define EXIT_ERROR 2

/* What the words after a command's name are. */
typedef enum Words {
	WORDS_NONE,
	WORDS_BOOT, /* at most one, which the command finds in `boot` */
	WORDS_BOOTS, /* any number, in `names`; but beside a span as WORDS_BOOT */
	WORDS_EVENTS, /* in `names`, but for one that can only be a boot */
	WORDS_OTHER,
} Words;

/* An option that means something else for one command. */
typedef struct OptionNote {
	Argument flag;
	const char *value; /* NULL for the usual one */
	const char *help;
} OptionNote;

#define MAX_FORMATS 5
#define MAX_NOTES 3
#define MAX_EXAMPLES 3

/* Both the help and the checks of a command line are made from this. */
typedef struct Command {
	const char *group; /* the overview's heading, which only a group's first has */
	const char *name, *summary;
	int (*run)(const Arguments *args);

	Words words;
	const char *synopsis; /* of those; may be NULL */
	unsigned int options; /* beside ARG_COMMON */
	const char *formats[MAX_FORMATS + 1]; /* the default first */
	bool writes_file; /* it sees to -o itself */
	bool json_is_outcome; /* --json is about what it has done, and not the file's format */

	const char *about;
	OptionNote notes[MAX_NOTES];
	struct {
		const char *what, *words;
	} examples[MAX_EXAMPLES];
} Command;

/* The last has no name. */
extern const Command commands[];

static inline bool command_takes(const Command *c, Argument flag)
{
	return (c->options | ARG_COMMON) & flag;
}

/* One file each. They log why they fail, and otherwise return the exit status. */
int command_status(const Arguments *args);
int command_counts(const Arguments *args);
int command_top(const Arguments *args);
int command_profile(const Arguments *args);
int command_functions(const Arguments *args);
int command_events(const Arguments *args);
int command_timeline(const Arguments *args);
int command_metrics(const Arguments *args);
int command_record(const Arguments *args);
int command_boots(const Arguments *args);
int command_show(const Arguments *args);
int command_why(const Arguments *args);
int command_why_shutdown(const Arguments *args);
int command_trace(const Arguments *args);
int command_blame(const Arguments *args);
int command_diff(const Arguments *args);
int command_accept(const Arguments *args);
int command_check(const Arguments *args);
int command_report(const Arguments *args);
int command_check_config(const Arguments *args);
int command_cmdline(const Arguments *args);

/* The form of `diff` that compares two spans of the history. */
bool diff_is_of_spans(const Arguments *args);
int command_diff_spans(const Arguments *args);
