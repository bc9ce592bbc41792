/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/output.h"

#include "base/file.h"
#include "base/log.h"
#include "cli/help.h"

/*
 * What a file's name promises; the first that fits counts. Some are formats that no command has, so
 * that none writes text into a file that is called a picture.
 */
static const struct {
	const char *suffix, *format;
} suffixes[] = {
	{ ".json", "json" },
	{ ".json.gz", "json.gz" },
	{ ".tar", "tar" },
	{ ".folded", "folded" },
	{ ".svg", "svg" },
	{ ".pb.gz", "pprof" },
	{ ".pb", "pprof" },
	{ ".pprof", "pprof" },
	{ ".prof", "pprof" },
	{ ".data", "perf" },
	{ ".perf", "perf" },
	{ ".xml", "junit" },
	{ ".junit", "junit" },
	{ ".tap", "tap" },
	{ ".prom", "prometheus" },
	{ ".html", "html" },
	{ ".htm", "html" },
	{ ".pftrace", "perfetto" },
	{ ".perfetto-trace", "perfetto" },
	{ ".csv", "csv" },
	{ ".pdf", "pdf" },
	{ ".png", "png" },
	{ ".jpg", "jpeg" },
	{ ".jpeg", "jpeg" },
};

static const char *const record_formats[] = { "json.gz", "tar", NULL };
static const char *const binary_formats[] = { "json.gz", "tar", "pprof", "perf", "perfetto", NULL };

/* As the list spells it, or NULL. */
static const char *find(const char *const *formats, const char *name)
{
	while (*formats && strcasecmp(*formats, name) != 0)
		formats++;
	return *formats;
}

static bool is_to_file(const Arguments *args)
{
	return args->output && !streq(args->output, "-");
}

static const char *format_of_file(const char *path)
{
	size_t length = strlen(path);

	for (size_t i = 0; i < ELEMENTSOF(suffixes); i++) {
		size_t n = strlen(suffixes[i].suffix);

		if (length >= n && strcasecmp(path + length - n, suffixes[i].suffix) == 0)
			return suffixes[i].format;
	}

	return NULL;
}

static int take_named(const Command *c, Arguments *args)
{
	CLEANUP(buffer_clear) Buffer list = {};
	const char *format = find(c->formats, args->format);

	if (!format)
		return log_error(-EINVAL, "%s has no format called \"%s\"; use %s.", c->name,
				 args->format, help_join(&list, c->formats, "or"));

	/* A profile's JSON holds its folded stacks. */
	if (args->given & ARG_JSON && !c->json_is_outcome && !streq(format, "json") &&
	    !streq(format, "folded"))
		return log_error(-EINVAL, "--json and --format %s exclude each other. Give one.",
				 format);

	args->format = format;
	return 0;
}

static int take_from_file(const Command *c, Arguments *args)
{
	CLEANUP(buffer_clear) Buffer list = {};
	const char *promised = format_of_file(args->output);

	/* As journalctl and others take it. */
	if (!c->writes_file && find(c->formats, args->output))
		return log_error(
			-EINVAL,
			"-o names a file. For that format, use --format %s; for a file of that name, -o ./%s.",
			args->output, args->output);
	if (promised && !find(c->formats, promised))
		return log_error(
			-EINVAL,
			"%s is named like a %s file, but %s writes %s. Choose another name, or add --format.",
			args->output, promised, c->name, help_join(&list, c->formats, "or"));

	args->format = promised ?: c->formats[0];
	return 0;
}

int output_choose_format(const Command *c, Arguments *args)
{
	bool is_to_stdout = args->output ? !is_to_file(args) : !c->json_is_outcome;
	int r = 0;

	/* As after `pevctl report -o *.tar`. */
	if (args->output && find(record_formats, format_of_file(args->output) ?: "") &&
	    !find(c->formats, "tar"))
		return log_error(-EINVAL, "%s is named like a boot record; give -o another name.",
				 args->output);

	if (args->format)
		r = take_named(c, args);
	else if (args->given & ARG_JSON && !c->json_is_outcome)
		args->format = "json";
	else if (is_to_file(args))
		r = take_from_file(c, args);
	else
		args->format = c->formats[0];
	if (r < 0)
		return r;

	if (is_to_stdout && args->given & ARG_JSON && c->json_is_outcome)
		return log_error(-EINVAL, "--json and -o - both want stdout; give -o a file.");
	if (is_to_stdout && find(binary_formats, args->format) && isatty(STDOUT_FILENO))
		return log_error(-EINVAL,
				 "The %s format is binary; give it a file with -o, or a pipe.",
				 args->format);

	if (streq(args->format, "json") && !c->json_is_outcome)
		args->given |= ARG_JSON;
	return 0;
}

static int save(int fd, const char *path)
{
	CLEANUP(buffer_clear) Buffer text = {};
	int r = lseek(fd, 0, SEEK_SET) < 0 ? negative_errno() : file_read_fd(fd, &text);

	return r ?: file_overwrite(path, text.data, text.size);
}

int output_run(const Command *c, const Arguments *args)
{
	CLEANUP(closep) int real = -1;
	CLEANUP(closep) int held = -1;
	int status, r;

	if (c->writes_file || !is_to_file(args))
		return c->run(args);

	real = dup(STDOUT_FILENO);
	held = memfd_new("output");
	if (real < 0 || held < 0 || dup2(held, STDOUT_FILENO) < 0)
		return log_error_errno(negative_errno(), "Cannot write %s", args->output);

	status = c->run(args);
	if (status < 0)
		return status;

	/* The real one comes back first, since the file may be /dev/stdout. */
	r = fflush(stdout) != 0 || ferror(stdout) || dup2(real, STDOUT_FILENO) < 0 ?
		    negative_errno() :
		    save(held, args->output);
	return r < 0 ? log_error_errno(r, "Cannot write %s", args->output) : status;
}
