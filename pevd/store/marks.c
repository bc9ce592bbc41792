/* SPDX-License-Identifier: GPL-2.0 */
#include "store/marks.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "record/recorder.h"
#include "store/amend.h"
#include "store/naming.h"
#include "symbols/sysroot.h"

typedef struct Mark {
	char boot_id[BOOT_ID_SIZE];
	const char *path;
	BootStop stopped;
	Boot *stub; /* NULL if the file is damaged */
} Mark;

static int write_stub(int dir_fd, const char *boot_id)
{
	CLEANUP(record_clear) Record record = {};
	CLEANUP(boot_freep) Boot *boot = boot_new();
	CLEANUP(buffer_clear) Buffer file = {};
	char name[NAME_MAX + 1];

	if (!boot)
		return -ENOMEM;

	boot->id = boot_id;
	boot->end = END_UNKNOWN;
	recorder_add_machine(boot);
	snprintf(name, sizeof(name), "%s%s", boot_id, mark_suffixes[MARK_RUNNING]);
	return boot_put_file(boot, WITH_SUMMARY, &record, &file) ?:
		       file_replace_at(dir_fd, name, file.data, file.size);
}

static int add_mark(const char *folder, char out[PATH_MAX])
{
	char id[BOOT_ID_SIZE], path[PATH_MAX];
	CLEANUP(closep) int top = file_make_folder(sysroot_path(path, "/var/lib/pevd"), 0700);
	CLEANUP(closep) int fd = top < 0 ? top : file_make_folder(folder, 0700);
	int r = fd < 0 ? fd : boots_running_id(id);

	if (r < 0)
		return r;
	if (snprintf(out, PATH_MAX, "%s/%s", folder, id) >= PATH_MAX)
		return -ENAMETOOLONG;

	/* It has one if pevd has run before. */
	return mark_set(out, MARK_RUNNING) == 0 ? mark_sync(out) : write_stub(fd, id);
}

int marks_add(char out[PATH_MAX])
{
	char folder[PATH_MAX];
	int r = add_mark(sysroot_path(folder, MARKS_DIR), out);

	return r < 0 ? log_error_errno(r, "Cannot mark this boot in %s", folder) : 0;
}

static int amend(Boot *boot, void *userdata)
{
	const Mark *mark = userdata;
	bool is_new = !known(boot->number) && boot_is_stub(boot);
	bool learns = boot->stopped == STOP_UNKNOWN && mark->stopped != STOP_UNKNOWN;

	if (learns)
		boot->stopped = mark->stopped;
	if (!mark->stub || known(boot->realtime) || !boot_is_stub(boot))
		return is_new || learns;

	boot->machine_id = mark->stub->machine_id;
	boot->hostname = mark->stub->hostname;
	boot->realtime = mark->stub->realtime;
	boot->soft_reboot = mark->stub->soft_reboot;
	boot->system = mark->stub->system;
	return 1;
}

static bool parse_name(const char *name, Mark *out)
{
	static const BootStop stops[N_MARK_STATES] = {
		[MARK_RUNNING] = STOP_UNCLEAN,
		[MARK_LEFT] = STOP_UNKNOWN,
		[MARK_SHUTDOWN] = STOP_SHUTDOWN,
	};
	size_t n = strnlen(name, BOOT_ID_SIZE - 1);

	memcpy(out->boot_id, name, n);
	for (MarkState state = 0; state < N_MARK_STATES; state++)
		if (is_id(out->boot_id) && streq(name + n, mark_suffixes[state])) {
			out->stopped = stops[state];
			return true;
		}

	return false;
}

/* There are several only if the disk was full. */
static int compare_marks(const void *left, const void *right)
{
	const Mark *a = left, *b = right;

	return COMPARE(a->stub ? boot_date(a->stub) : 0, b->stub ? boot_date(b->stub) : 0);
}

/* A mark outlives a failure that may pass. */
static int settle(Mark *mark)
{
	int r = boots_amend(NULL, mark->boot_id, WITH_SUMMARY, amend, mark);

	if (r != -ENOSPC && r != -EDQUOT && r != -ENOMEM)
		(void)unlink(mark->path);
	return r;
}

int marks_settle(void)
{
	char folder[PATH_MAX], running[BOOT_ID_SIZE], kernel[BOOT_ID_SIZE];
	CLEANUP(arena_clear) Arena arena = {};
	const struct dirent *entry;
	LIST(Mark) marks = {};
	int r = boots_running_id(running) ?: boots_kernel_id(kernel);
	DIR *listing = r < 0 ? NULL : opendir(sysroot_path(folder, MARKS_DIR));

	if (!listing)
		return r == 0 && errno == ENOENT ?
			       0 :
			       log_error_errno(r ?: negative_errno(), "Cannot list " MARKS_DIR);

	while ((entry = readdir(listing))) {
		Mark mark = { .path = arena_printf(&arena, "%s/%s", folder, entry->d_name) };

		if (strstr(entry->d_name, running))
			continue;
		if (startswith(entry->d_name, FILE_TEMPORARY_PREFIX))
			(void)unlink(mark.path);
		else if (parse_name(entry->d_name, &mark))
			list_add(&arena, &marks, mark);
	}
	closedir(listing);

	FOR_EACH(mark, marks) {
		(void)boot_load(mark->path, WITH_SUMMARY, &mark->stub, &(Why){});
		/* Its kernel still runs, whatever it had time to note. */
		if (boot_id_is_of_kernel(kernel, mark->boot_id))
			mark->stopped = STOP_SOFT_REBOOT;
	}
	list_sort(marks, compare_marks);
	FOR_EACH(mark, marks) {
		r = settle(mark) ?: r;
		boot_free(mark->stub);
	}

	return arena.error ? log_oom() : r;
}
