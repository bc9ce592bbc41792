/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The input is one byte that chooses a row of commands, and a boot record for them to read. The
 * folders "latest", "earlier" and "fleet" have it among real ones. A record that begins as a summary
 * does is its parts' tables with form feeds between them: mutation would not get past the checksums.
 */
#include <fcntl.h>
#include <getopt.h>
#include <zstd.h>

#include "base/file.h"
#include "base/json.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/usage.h"
#include "json-mutator.h"
#include "paths.h"
#include "record/file.h"
#include "record/json.h"

#define INPUT "input.json"
#define FIRST_KEY "format\t"
#define MAX_GOALS 4U
#define GOAL "multi-user.target"
#define BUDGETS " --config budgets.conf"

static const struct {
	int (*run)(const Arguments *args);
	const char *words;
} rows[][8] = {
	{ { command_counts, "--per-cpu -b " INPUT },
	  { command_events, "-b " INPUT },
	  { command_functions, "-b " INPUT },
	  { command_boots, "-D alone" },
	  { command_show, INPUT } },
	{ { command_blame, INPUT },
	  { command_diff, "good.json " INPUT },
	  { command_diff, "--json " INPUT " good.json" } },
	{ { command_profile, "--json -b " INPUT },
	  { command_profile, "--format svg -b " INPUT },
	  { command_profile, "--format pprof --event off_cpu -o binary -b " INPUT },
	  { command_profile, "--format perf --phase kernel -o binary -b " INPUT },
	  { command_top, "--event off_cpu -b " INPUT },
	  { command_top, "--json --by object -b " INPUT } },
	{ { command_check, "--format junit -D latest" BUDGETS } },
	{ { command_check, "--format tap -D earlier -2 -1 0" BUDGETS } },
	{ { command_check, "--json --baseline good.json " INPUT BUDGETS } },
	{ { command_report, "-o - -D latest" BUDGETS } },
	{ { command_check, "fleet" BUDGETS } },
	{ { command_why, "--steps " INPUT },
	  { command_why, "--json " INPUT },
	  { command_why, "--until " GOAL " " INPUT },
	  { command_trace, "--json -o binary " INPUT },
	  { command_report, "-o - " INPUT },
	  { command_why, "--shutdown --steps " INPUT },
	  { command_why, "--shutdown --json " INPUT } },
};

static int log_fd;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	CLEANUP(closep) int out_fd = memfd_new("stdout");

	/* Descriptor 2 stays, for the fuzzer and the sanitizers. */
	log_fd = memfd_new("stderr");
	require(log_fd >= 0 && dup2(out_fd, STDOUT_FILENO) >= 0);
	stderr = fdopen(log_fd, "w");
	require(stderr && setenv("PEVD_SYSROOT", ".", 1) == 0 && setenv("TZ", "UTC", 1) == 0);
	return 0;
}

static void take_output(FILE *file, Buffer *out)
{
	int fd = fileno(file);

	require(fflush(file) == 0 && lseek(fd, 0, SEEK_SET) == 0 && file_read_fd(fd, out) == 0);
	require(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0);
}

/* The page and the flame graph have tabs in their scripts. */
static void drop_tabs(Buffer *text)
{
	for (uint8_t *tab = text->data; (tab = memchr(tab, '\t', text->data + text->size - tab));)
		*tab = ' ';
}

static void run_command(int (*run)(const Arguments *args), const char *words)
{
	CLEANUP(buffer_clear) Buffer out = {};
	CLEANUP(buffer_clear) Buffer log = {};
	CLEANUP(freep) char *copy = strdup(words);
	char *argv[16] = { "pevctl", "command" };
	const Command *command = commands;
	Arguments args;
	int argc = 2, r;

	for (char *rest = copy; rest;)
		argv[argc++] = strsep(&rest, " ");
	optind = 1;
	while (command->run != run)
		command++;
	require(arguments_parse(argc, argv, &args) == 0 && usage_check(command, &args) == 0 &&
		output_choose_format(command, &args) == 0);

	r = run(&args);
	take_output(stdout, &out);
	take_output(stderr, &log);
	if (run == command_report || strstr(words, "svg"))
		drop_tabs(&out);

	require(r >= 0 || (log.size > 0 && may_refuse()));
	require_lines(&out);
	require_lines(&log);
	if (r >= 0 && args.given & ARG_JSON) {
		CLEANUP(json_object_putp) json_object *json = json_tokener_parse((char *)out.data);

		require(json);
	}
}

/* What is stored again reads as the same, in each of the two forms. */
static void require_round_trip(Boot *boot)
{
	static const char *const names[] = { "again" RECORD_SUFFIX, "again" JSON_RECORD_SUFFIX };
	CLEANUP(buffer_clear) Buffer before = {};

	boot_put_json(boot, false, &before);
	for (size_t i = 0; i < ELEMENTSOF(names); i++) {
		CLEANUP(record_clear) Record record = {};
		CLEANUP(buffer_clear) Buffer after = {};
		CLEANUP(boot_freep) Boot *again = NULL;

		require(boot_write(boot, &record, names[i]) == 0);
		require(boot_read(names[i], WITH_SUMMARY, &again) >= 0);
		require(boot_need(again, WITH_ALL) == 0);
		boot_put_json(again, false, &after);
		require_same(&before, &after);
	}
}

static void require_sound_paths(void)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	CLEANUP(buffer_clear) Buffer log = {};

	/* To the end of the boot, and to the first of its jobs. */
	if (boot_read(INPUT, WITH_WAITS, &boot) >= 0)
		for (size_t i = 0; i <= MIN(boot->jobs.n, MAX_GOALS); i++) {
			CLEANUP(path_clear) Path path = {};

			if (path_find(&path, boot, i > 0 ? boot->jobs.items[i - 1].name : NULL) ==
			    0)
				require_sound_path(&path);
		}
	if (boot && boot_need(boot, WITH_SHUTDOWN) == 0 && boot->shutdown.is_known)
		require_sound_shutdown(boot);

	take_output(stderr, &log);
	require_lines(&log);
}

static void put_tables(const uint8_t *text, const uint8_t *end)
{
	CLEANUP(record_clear) Record record = {};
	CLEANUP(buffer_clear) Buffer file = {};

	for (BootPart part = 0; part < N_PARTS && text < end; part++) {
		size_t size = ((uint8_t *)memchr(text, '\f', end - text) ?: end) - text;
		Buffer *packed = &record.parts[part];

		require(buffer_extend(packed, ZSTD_compressBound(size)));
		packed->size = size ? ZSTD_compress(packed->data, packed->size, text, size, 1) : 0;
		text += size + 1;
	}
	record_put_tar(&record, &file);
	put_file(INPUT, file.data, file.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	CLEANUP(buffer_clear) Buffer log = {};
	size_t row = size > 0 ? (uint8_t)(data[0] - '0') % (ELEMENTSOF(rows) + 1) : 0;

	if (size > strlen(FIRST_KEY) && memcmp(data + 1, FIRST_KEY, strlen(FIRST_KEY)) == 0)
		put_tables(data + 1, data + size);
	else
		put_file(INPUT, data + (size > 0), size - (size > 0));

	if (row < ELEMENTSOF(rows)) {
		for (size_t i = 0; rows[row][i].run; i++)
			run_command(rows[row][i].run, rows[row][i].words);
		if (rows[row][0].run == command_why)
			require_sound_paths();
		return 0;
	}

	if (boot_read(INPUT, WITH_SUMMARY, &boot) >= 0)
		boot = boot_free(boot);
	if (boot_read(INPUT, WITH_ALL, &boot) >= 0)
		require_round_trip(boot);
	else
		require(may_refuse());
	take_output(stderr, &log);
	require_lines(&log);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	size_t n = size > 1 && seed % 8 > 0 ? json_mutate(data + 1, size - 1, max_size - 1, seed) :
					      0;

	if (n == 0)
		return LLVMFuzzerMutate(data, size, max_size);

	if (seed % 8 == 1)
		data[0] = '0' + seed / 8 % (ELEMENTSOF(rows) + 1);
	return n + 1;
}
