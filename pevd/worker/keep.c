/* SPDX-License-Identifier: GPL-2.0 */
/*
 * pevd-keep stores the symbols of files that have just been sampled, so that their names outlive
 * switch-root, deletion and upgrades. Files come and go, so one that cannot be kept is no error,
 * but the daemon is told of it.
 */
#include <limits.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/log.h"
#include "base/usage.h"
#include "model/jit.h"
#include "model/keeping.h"
#include "symbols/find.h"
#include "symbols/found.h"
#include "symbols/identity.h"
#include "symbols/keep-file.h"
#include "symbols/keep-jit.h"
#include "worker/privileges.h"

#define DEADLINE_SECONDS 60

/* Returns whether there is a copy. */
static bool keep(FileKeeper *k, KeepRequest what, const char *pid, const char *identity,
		 const char *name)
{
	CLEANUP(freep) char *path = path_undeleted(name);

	if (!identity_is_valid(identity) && !jit_is_identity(identity))
		return false;

	if (jit_is_identity(identity) && what == KEEP_COPY)
		jit_keep(k->store, identity);
	else if (jit_is_identity(identity) && what == KEEP_REST)
		jit_keep_rest(k->store, &k->roots, identity);
	else if (what == KEEP_COPY && path && path[0] == '/')
		file_keeper_keep(k, strtoul(pid, NULL, 10), identity, path);

	return store_need(k->store, identity, strtoul(pid, NULL, 10));
}

static bool keep_object(FileKeeper *k, KeepRequest what, const char *pid, const char *identity,
			const char *name)
{
	Found found;

	if (found_is_needed(name, identity) && found_look_up(identity, &found) == 0)
		return keep(k, what, pid, found.identity, found.path);

	return keep(k, what, pid, identity, name);
}

static void report_missing(const char *identity)
{
	(void)send(STDIN_FILENO, identity, strlen(identity) + 1, MSG_NOSIGNAL);
}

/* Each message on stdin is one request. The daemon starts another process if this one hangs. */
static int serve(FileKeeper *k)
{
	char message[2 * PATH_MAX];
	ssize_t n;

	k->store->on_evicted = report_missing;
	while ((n = read(STDIN_FILENO, message, sizeof(message))) > 0) {
		Reader request = reader_of(message, n);
		const char *pid = reader_string(&request);
		const char *identity = reader_string(&request);
		const char *name = reader_string(&request);
		KeepRequest what = reader_u64(&request);

		alarm(DEADLINE_SECONDS);
		if (what == KEEP_BEGIN_CENSUS)
			store_begin_census(k->store);
		else if (what == KEEP_END_CENSUS)
			store_end_census(k->store);
		else if (what == KEEP_EXECUTED)
			file_keeper_note_exec(k, strtoul(pid, NULL, 10));
		else if (!keep_object(k, what, pid, identity, name))
			report_missing(identity);
		alarm(0);
	}

	return n < 0 ? log_error_errno(negative_errno(), "Cannot read a request") : 0;
}

static int run(int argc, char **argv)
{
	CLEANUP(store_close) Store store = STORE_NONE;
	CLEANUP(file_keeper_clear) FileKeeper keeper = {};
	bool from_stdin = argc == 2 && streq(argv[1], "-");
	bool find = argc == 2 && streq(argv[1], "--find");
	int r;

	if (!from_stdin && !find && (argc - 1) % 3 != 0)
		return log_error(-EINVAL, "Usage: pevd-keep [PID IDENTITY PATH]... | - | --find");

	/* To read any user's programs, to look into /proc/PID, and to follow its map_files. */
	r = privileges_drop(CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_SYS_PTRACE) |
			    CAPABILITY(CAP_CHECKPOINT_RESTORE));
	if (r < 0)
		return log_error_errno(r, "Cannot drop privileges");

	if (find)
		return find_files();

	r = store_open_for_writing(&store);
	if (r < 0)
		return log_error_errno(r, "Cannot open " STORE_DIR);

	file_keeper_init(&keeper, &store);
	if (from_stdin)
		return serve(&keeper);

	for (int i = 1; i < argc; i += 3)
		keep(&keeper, KEEP_COPY, argv[i], argv[i + 1], argv[i + 2]);

	return 0;
}

static const char help[] = "Usage: pevd-keep [PID IDENTITY PATH]... | - | --find\n"
			   "\n"
			   "Saves the symbols of sampled files. pevd runs it; see pevd(8).\n"
			   "\n"
			   "Example:\n"
			   "  pevd-keep -";

int main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	return run(argc, argv) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
