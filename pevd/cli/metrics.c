/* SPDX-License-Identifier: GPL-2.0 */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/commands.h"
#include "record/live.h"
#include "render/prometheus.h"
#include "store/naming.h"
#include "system/client.h"

/* The collector reads only *.prom, so it never sees the temporary file. */
static int replace(const char *path, const Buffer *text)
{
	CLEANUP(buffer_clear) Buffer temporary = {};
	CLEANUP(closep) int fd = -1;
	const char *name = basename(path);
	int r;

	buffer_printf(&temporary, "%.*s" FILE_TEMPORARY_PREFIX "%.200s.XXXXXX", (int)(name - path),
		      path, name);
	if (temporary.error)
		return temporary.error;

	fd = mkostemp((char *)temporary.data, O_CLOEXEC);
	if (fd < 0)
		return negative_errno();

	r = file_write_fd(fd, text->data, text->size);
	if (r == 0 && (fchmod(fd, 0644) < 0 || rename((const char *)temporary.data, path) < 0))
		r = negative_errno();
	if (r < 0)
		(void)unlink((const char *)temporary.data);
	return r;
}

/* The folder belongs to node_exporter's user, who must not get root to write through a link. */
static int write_file(const char *path, const Buffer *text)
{
	struct stat st;
	int r;

	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return log_error(-EINVAL, "%s is not a regular file. Name one, or - for stdout.",
				 path);

	r = replace(path, text);
	if (r == 0)
		return 0;

	/* As on a full disk. No file is better than an old one. */
	(void)unlink(path);
	return log_error(r, "Cannot write %s: %s.%s", path, strerror(-r),
			 r == -ENOENT ? " Install node_exporter, or make the folder." : "");
}

/* What it cannot read, it logs and leaves out. */
static void add_boot(Exposition *e, const Snapshot *snapshot)
{
	const char *cache = getenv("PEVD_METRICS_CACHE");
	CLEANUP(boot_freep) Boot *boot = NULL;
	char id[BOOT_ID_SIZE];
	Brief brief;

	/*
	 * A group that may ask pevd still may not read the records. And a boot that is only overdue gets
	 * no verdict.
	 */
	if ((access(BOOTS_DIR, R_OK) < 0 && errno == EACCES) || boots_running_id(id) < 0 ||
	    boots_find(NULL, boot_id_is_of_kernel(snapshot->boot->id, id) ? id : snapshot->boot->id,
		       WITH_SUMMARY, &boot) != 0 ||
	    boot_is_stub(boot) || boot->end == END_EARLY) {
		exposition_add_live_phases(e, snapshot);
		return;
	}

	exposition_add_boot(e, boot);
	if (brief_get(boot, cache && cache[0] ? cache : NULL, &e->arena, &brief) == 0)
		exposition_add_brief(e, &brief);
}

int command_metrics(const Arguments *args)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(snapshot_clear) Snapshot snapshot = {};
	CLEANUP(exposition_clear) Exposition e = {};
	CLEANUP(buffer_clear) Buffer text = {};
	bool to_file = args->output && !streq(args->output, "-");
	int r = client_probe(&reply) ?: live_read_snapshot(reply, &snapshot);

	/* A file has to say that pevd is down, or its old figures would pass for fresh. */
	if (r < 0 && !to_file)
		return r;

	exposition_add_snapshot(&e, r == 0 ? &snapshot : NULL);
	if (r == 0)
		add_boot(&e, &snapshot);

	(args->given & ARG_JSON ? exposition_put_json : exposition_put_text)(&e, &text);
	if (text.error)
		return log_oom();

	if (to_file)
		return write_file(args->output, &text) ?: r;

	fwrite(text.data, 1, text.size, stdout);
	return 0;
}
