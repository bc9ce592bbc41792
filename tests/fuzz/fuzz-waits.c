/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The input is a Head, systemd's jobs as in `initrd-jobs` and a NUL, and a log of waits as a copy of
 * the BPF ring has it. With IN_BLOCKS, each of the ring's entries is a block of the patched kernel's.
 */
#include <inttypes.h>
#include <linux/bpf.h>
#include <sys/socket.h>

#include "fuzz.h"
#include "paths.h"
#include "record/json.h"
#include "record/record.h"
#include "record/slicer.h"

/* Of the log. The boot's clock is the same. */
#define START_NS 1000000

enum {
	IN_BLOCKS = 1,
	FINISHED = 2,
	ENDS_LATER = 4
};

typedef struct Head {
	uint32_t flags, microseconds;
} Head;

static const char *name_function(void *userdata, uint64_t address, int64_t time)
{
	static const char *const names[] = { "__schedule",  "ep_poll",	   "do_nanosleep",
					     "io_schedule", "rcu_barrier", "__mutex_lock",
					     "fcntl_setlk", "do_wait",	   "unix_stream_read",
					     "pipe_read",   "futex_wait",  "do_populate_rootfs",
					     "sigsuspend",  "n_tty_read",  "prepare_namespace",
					     "[unknown]" };

	return names[address % ELEMENTSOF(names)];
}

static void name_initcall(void *userdata, uint64_t address, BootActor *call)
{
	call->name = name_function(userdata, address, call->start);
	call->file = address % 3 == 0 ? "loop" : NULL;
}

/* The cgroups are numbered as the jobs are. */
static const char *name_unit(void *userdata, uint64_t cgroup)
{
	const Boot *boot = userdata;

	return cgroup > 0 && cgroup <= boot->jobs.n ? boot->jobs.items[cgroup - 1].name : NULL;
}

static const char *name_origin(void *userdata, WaitOrigin kind, uint32_t value)
{
	return arena_printf(&((Boot *)userdata)->arenas[PART_WAITS], "origin%" PRIu32, value);
}

/* Like the kernel's view, the socket gives one block for each read. */
static int read_blocks(Reader log, Slicer *slicer)
{
	int fds[2], r;

	require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, fds) == 0);
	while (log.left > BPF_RINGBUF_HDR_SZ) {
		size_t size = (uint32_t)reader_u64(&log);

		size = MIN(size, log.left);
		if (write(fds[1], reader_take(&log, size), size) < 0)
			break;
	}

	close(fds[1]);
	r = wait_read_blocks(fds[0], slicer_take, slicer);
	close(fds[0]);
	return r;
}

static int read_ring(Reader log, Slicer *slicer)
{
	CLEANUP(fclosep) FILE *file = fmemopen((void *)log.data, log.left, "r");

	require(file);
	return wait_read_ring(file, slicer_take, slicer);
}

static void slice_log(Boot *boot, Head head, Reader log)
{
	const WaitNamer namer = { name_function, name_initcall, name_unit, name_origin, boot };
	const WaitStatus status = { .start = START_NS,
				    .time = START_NS + head.microseconds * UINT64_C(1000) };
	CLEANUP(slicer_freep) Slicer *slicer = NULL;
	int r;

	boot->id = "00000000000000000000000000000000";
	boot->end = head.flags & FINISHED ? END_FINISHED : END_DEADLINE;
	list_add(&boot->arenas[PART_SUMMARY], &boot->phases,
		 { PHASE_USERSPACE, 0, (int64_t)status.time * (head.flags & ENDS_LATER ? 2 : 1),
		   UNKNOWN });

	require(slicer_new(boot, &status, &namer, head.flags & IN_BLOCKS, &slicer) == 0);
	r = head.flags & IN_BLOCKS ? read_blocks(log, slicer) : read_ring(log, slicer);
	require(r == 0 || ((r == 1 || r == -EBADMSG) && may_refuse()));
	require(slicer_finish(slicer, r != 0) == 0);
}

static Boot *store_and_load(const Boot *boot)
{
	CLEANUP(record_clear) Record record = {};
	CLEANUP(buffer_clear) Buffer before = {};
	CLEANUP(buffer_clear) Buffer after = {};
	Boot *again = boot_new();
	Why why;

	require(again && record_pack(&record, boot, WITH_WAITS, &why) == 0);
	require(record_unpack(&record, again, WITH_WAITS, &why) == 0);
	boot_put_json(boot, false, &before);
	boot_put_json(again, false, &after);
	require_same(&before, &after);
	return again;
}

/* As the recorder does. Returns the boot as it is stored then. */
static Boot *explain(Boot *boot)
{
	CLEANUP(path_clear) Path path = {};

	require(path_find(&path, boot, NULL) == 0);
	require_sound_path(&path);
	require(path.causes.n > 0 || may_refuse());
	require(path_annotate(&path, boot) == 0);
	return store_and_load(boot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(boot_freep) Boot *boot = boot_new();
	CLEANUP(boot_freep) Boot *sliced = NULL;
	CLEANUP(boot_freep) Boot *stored = NULL;
	CLEANUP(path_clear) Path path = {};
	CLEANUP(freep) char *jobs = NULL;
	Reader in = reader_of(data, size);
	Head head;

	reader_get(&in, &head, sizeof(head));
	if (in.error)
		return 0;

	jobs = strndup((const char *)in.data, in.left);
	require(boot && jobs);
	if (!reader_take(&in, strlen(jobs) + 1) || in.left == 0)
		return 0;

	require(jobs_decode(&boot->jobs, &boot->arenas[PART_JOBS], jobs) == 0 || may_refuse());
	slice_log(boot, head, in);
	sliced = store_and_load(boot);
	stored = explain(sliced);
	require(path_find(&path, stored, NULL) == 0);
	require_sound_path(&path);
	return 0;
}
