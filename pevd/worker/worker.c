/* SPDX-License-Identifier: GPL-2.0 */
/*
 * pevd-worker names and exports a profile. It reads files that any user may have written, which is
 * why it is not part of the daemon. Its stdin is a query followed by a profile, and for
 * `boot` and `history` what model/boot-request.h and model/history-request.h say. model/recall.h has
 * its other use, for questions about the history.
 */
#include "worker/worker.h"

#include "base/file.h"
#include "base/log.h"
#include "base/usage.h"
#include "history/collect.h"
#include "kernel/pmu.h"
#include "record/collected.h"
#include "render/profile.h"
#include "render/top.h"
#include "symbols/namer.h"
#include "worker/privileges.h"
#include "worker/recall.h"

#define USAGE                                                                 \
	"Usage: pevd-worker boot json|tar | history | top [symbol|object] | " \
	"profile folded|pprof|perf|svg"

static int write_profile(const Profile *p, const Query *q, const FrameNamer *namer,
			 Exporter *exporter)
{
	CLEANUP(selection_clear) Selection selection = {};

	return selection_init(&selection, p, q, namer) ?: exporter(&selection, stdout);
}

static int write_top(const Profile *p, const Query *q, const FrameNamer *namer, RankBy by)
{
	CLEANUP(ranking_clear) Ranking ranking = {};
	CLEANUP(buffer_clear) Buffer out = {};
	int r;

	ranking_init(&ranking);
	r = top_rank(&ranking, p, q, namer, by);
	if (r < 0)
		return r;

	ranking_sort(&ranking);
	ranking_encode(&ranking, &out);
	return out.error ?: file_write_fd(STDOUT_FILENO, out.data, out.size);
}

static int write_boot(Profile *p, Reader *in, const FrameNamer *namer, int waits, bool as_tar)
{
	CLEANUP(buffer_clear) Buffer out = {};
	CLEANUP(boot_freep) Boot *boot = NULL;
	int r = boot_collect(p, in, namer, waits, &boot);

	if (r == 0)
		r = as_tar ? collected_put_tar(boot, &out) : collected_put_json(boot, &out);
	return r < 0 ? r : file_write_fd(STDOUT_FILENO, out.data, out.size);
}

static int write_history(Profile *p, Reader *in, const FrameNamer *namer)
{
	CLEANUP(buffer_clear) Buffer out = {};

	return history_collect(p, in, namer, &out) ?:
						     file_write_fd(STDOUT_FILENO, out.data, out.size);
}

/* The query's strings stay in `input`, and `in` is left after the profile. */
static int read_request(Buffer *input, Reader *in, Query *query, Profile **profile)
{
	int r;

	/* The offset is shared with whoever has just written the file. A pipe has none. */
	(void)lseek(STDIN_FILENO, 0, SEEK_SET);

	r = file_read_fd(STDIN_FILENO, input);
	if (r < 0)
		return r;

	*in = reader_of(input->data, input->size);
	r = query_decode(in, query);
	return r < 0 ? r : profile_decode(in, profile);
}

static int run(int argc, char **argv)
{
	Exporter *exporter = argc == 3 && streq(argv[1], "profile") ? exporter_of(argv[2]) : NULL;
	bool is_boot = argc == 3 && streq(argv[1], "boot") &&
		       (streq(argv[2], "json") || streq(argv[2], "tar"));
	bool is_history = argc == 2 && streq(argv[1], "history");
	RankBy by = RANK_BY_SYMBOL;
	bool is_top = argc >= 2 && streq(argv[1], "top") &&
		      (argc == 2 || (argc == 3 && rank_by_parse(argv[2], &by) == 0));
	CLEANUP(buffer_clear) Buffer input = {};
	CLEANUP(profile_freep) Profile *profile = NULL;
	CLEANUP(kernel_lookup_freep) KernelLookup *lookup = NULL;
	CLEANUP(namer_freep) Namer *namer = NULL;
	CLEANUP(closep) int waits = is_boot ? pmu_open_alone(PMU_VIEW_WAITS) : -ENODEV;
	static char out_buffer[65536];
	FrameNamer frames;
	Query query;
	Reader rest;
	int r;

	if (!exporter && !is_boot && !is_history && !is_top)
		return log_error(-EINVAL, USAGE);

	/* Before any input is read. Without it, naming is only slower. */
	(void)kernel_lookup_new(&lookup);

	/* To read any user's programs, and to see the kernel's addresses. */
	r = privileges_drop(CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_SYSLOG));
	if (r < 0)
		return log_error_errno(r, "Cannot drop privileges");

	r = read_request(&input, &rest, &query, &profile);
	if (r < 0)
		return log_error_errno(r, "Cannot read the request");

	setvbuf(stdout, out_buffer, _IOFBF, sizeof(out_buffer));
	r = namer_new(profile, &namer);
	if (r < 0)
		return log_oom();

	namer_set_kernel_lookup(namer, lookup);
	frames = namer_for_frames(namer);
	if (exporter)
		r = write_profile(profile, &query, &frames, exporter);
	else if (is_boot)
		r = write_boot(profile, &rest, &frames, waits, streq(argv[2], "tar"));
	else if (is_history)
		r = write_history(profile, &rest, &frames);
	else
		r = write_top(profile, &query, &frames, by);
	if (is_boot)
		namer_save_module_tables(namer);
	if (r == 0 && (fflush(stdout) != 0 || ferror(stdout)))
		r = negative_errno();
	if (r < 0)
		return log_error_errno(r, "Cannot write the result");

	return 0;
}

static const char help[] = USAGE
	"\n"
	"\n"
	"Names and exports the profile on stdin. pevd runs it; use pevctl.\n"
	"\n"
	"Example:\n"
	"  pevd-worker profile svg <request";

int worker_main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;
	if (argc == 2 + N_RECALL_WORDS && streq(argv[1], "recall"))
		return recall_run(argv + 2);

	return run(argc, argv) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
