/* SPDX-License-Identifier: GPL-2.0 */

/*
 * pmu-calls HOW SEED N: N random calls on the persistent PMU, good and bad, each held against what
 * the kernel's documentation promises. SIGTERM ends it early. It prints how many calls it made, how
 * many views and rings it got, and how many allocations failed.
 *
 *   root     opens, reads, maps, polls and closes; it may leave anything in a ring's data_tail
 *   reader   the same, but leaves data_tail alone
 *   user     as root for the first tenth; then as nobody, with the views that it has by then
 *   faults   as a reader, while the kernel fails one of the first allocations of each call
 */

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "check.h"
#include "kernel/abi.h"

#define NOBODY 65534
#define TOTAL (1 << 16)

typedef struct View {
	int fd;
	uint64_t config, highest; /* count that it has shown */
	struct perf_event_mmap_page *ring;
	size_t ring_bytes;
} View;

static volatile sig_atomic_t ended;
static uint32_t type, n_running;
static PmuStatus status;
static View views[16];
static bool scribbles;
static int fail_nth = -1;
static long n_opened, n_mapped, n_failed;
static uint64_t table[1 << 16];

static void on_term(int number)
{
	ended = true;
}

static void arm(void)
{
	if (fail_nth >= 0)
		CHECK(pwrite(fail_nth, &(char){ (char)('1' + below(6)) }, 1, 0) == 1);
}

/* Returns whether an allocation has failed since arm(). */
static bool disarm(void)
{
	int saved = errno;
	char left = '1';

	if (fail_nth >= 0)
		CHECK(pread(fail_nth, &left, 1, 0) == 1 && pwrite(fail_nth, "0", 1, 0) == 1);
	errno = saved;
	n_failed += left == '0';
	return left == '0';
}

static PmuView kind_of(const View *view)
{
	return view->config >> PMU_VIEW_SHIFT;
}

static bool is_ring(PmuView kind)
{
	return kind == PMU_VIEW_SAMPLES || kind == PMU_VIEW_RARE;
}

static int open_view(struct perf_event_attr attr, int pid, int cpu, int group)
{
	attr.type = type;
	attr.size = sizeof(attr);
	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

static void do_close(View *view)
{
	/* In either order, for a mapping keeps its file. */
	if (view->fd >= 0 && below(2))
		CHECK(close(TAKE_FD(view->fd)) == 0);
	if (view->ring)
		CHECK(munmap(view->ring, view->ring_bytes) == 0);
	closep(&view->fd);
	*view = (View){ .fd = -1 };
}

static void do_open(View *view)
{
	PmuView kind = below(PMU_VIEW_FUNCTIONS + 1);
	struct perf_event_attr attr = { .config = (uint64_t)kind << PMU_VIEW_SHIFT };
	int cpu = -1, fd;
	bool failed;

	if (kind == PMU_VIEW_COUNTER || kind == PMU_VIEW_COUNTS)
		attr.config |= 1 + below(n_running);
	if (kind == PMU_VIEW_COUNTER) {
		attr.config |= below(2) * TOTAL;
		attr.disabled = below(2);
		attr.read_format = below(8);
		cpu = (int)below(status.n_cpus);
	}

	arm();
	fd = open_view(attr, -1, cpu, -1);
	failed = disarm();

	if (geteuid() != 0)
		CHECK(fd < 0 && errno == EACCES);
	else
		CHECK(fd >= 0 || (is_ring(kind) && errno == EBUSY) || failed);
	if (fd < 0)
		return;

	do_close(view);
	*view = (View){ .fd = fd, .config = attr.config };
	n_opened++;
}

/* A good request with one thing wrong. */
static void do_bad_open(View *view)
{
	struct perf_event_attr attr = { .config = 1 + below(n_running) };
	int pid = -1, cpu = 0, group = -1;

	switch (below(7)) {
	case 0:
		attr.config |= (uint64_t)(256 + below(1 << 20)) << PMU_VIEW_SHIFT;
		break;
	case 1:
		attr.config = n_running + 1 + below(1000);
		break;
	case 2:
		attr.config1 = 1 + random();
		break;
	case 3:
		attr.sample_period = 1 + random();
		break;
	case 4:
		pid = (int)below(2);
		break;
	case 5:
		cpu = below(2) ? (int)(status.n_cpus + below(1 << 20)) : (int)(-1 - below(1 << 20));
		break;
	default:
		group = MAX(view->fd, 0);
	}

	CHECK(open_view(attr, pid, cpu, group) < 0);
}

/* Any bits at all. That may be a good request, but not from a user. */
static void do_wild_open(View *view)
{
	struct perf_event_attr attr = { .config = 1 + below(n_running) };
	CLEANUP(closep) int fd = -1;

	for (long n = 1 + below(3); n > 0; n--)
		((uint8_t *)&attr)[below(sizeof(attr))] ^= 1 << below(8);
	fd = open_view(attr, -1, (int)below(status.n_cpus + 1) - 1, -1);
	CHECK(fd < 0 || geteuid() == 0);
}

static void do_read(View *view)
{
	bool whole = below(4);
	uint64_t count = 0;
	ssize_t n;

	arm();
	n = read(view->fd, table, whole ? sizeof(table) : (size_t)below(64));
	if (disarm())
		return;

	if (is_ring(kind_of(view))) {
		CHECK(n < 0);
		return;
	}

	CHECK(n >= 0 || (!whole && errno == ENOSPC));
	if (n <= 0)
		return;

	if (kind_of(view) == PMU_VIEW_COUNTS)
		for (uint32_t cpu = 0; cpu < status.n_cpus; cpu++)
			count += ((const PmuCount *)table)[cpu].value;
	else if (view->config & TOTAL)
		count = table[0];

	/* Nothing that anybody does takes from a count. A clock that runs is read a little ahead. */
	CHECK(count + (count > 1 << 28 ? NSEC_PER_SEC / 100 : 0) >= view->highest);
	view->highest = count;
}

static void do_ioctl(View *view)
{
	static const unsigned long commands[] = {
		PERF_EVENT_IOC_ENABLE,	     PERF_EVENT_IOC_DISABLE,
		PERF_EVENT_IOC_RESET,	     PERF_EVENT_IOC_ID,
		PMU_IOC_WATERMARK,	     PERF_EVENT_IOC_REFRESH,
		PERF_EVENT_IOC_PERIOD,	     PERF_EVENT_IOC_SET_OUTPUT,
		PERF_EVENT_IOC_SET_FILTER,   PERF_EVENT_IOC_SET_BPF,
		PERF_EVENT_IOC_PAUSE_OUTPUT, PERF_EVENT_IOC_MODIFY_ATTRIBUTES,
	};
	long i = below(ELEMENTSOF(commands));
	int r;

	table[0] = random() >> below(31);
	r = ioctl(view->fd, commands[i], below(4) ? (long)table : below(32));

	if (i < 3)
		CHECK((r == 0) == (kind_of(view) == PMU_VIEW_COUNTER));
	else if (i > 4)
		CHECK(r < 0);
}

static void do_map(View *view)
{
	size_t page = getpagesize(), size = page + status.ring_size[kind_of(view) == PMU_VIEW_RARE];
	off_t offset = (off_t)size * below(status.n_cpus);
	long fault = below(8);
	bool failed;
	void *p;

	arm();
	p = mmap(NULL, size + (fault == 0) * page, PROT_READ | PROT_WRITE,
		 fault == 1 ? MAP_PRIVATE : MAP_SHARED, view->fd, offset + (fault == 2) * page);
	failed = disarm();

	if (fault < 3 || !is_ring(kind_of(view)))
		CHECK(p == MAP_FAILED);
	else /* A CPU that has never been up has none. */
		CHECK(p != MAP_FAILED || errno == ENODEV || failed);
	if (p == MAP_FAILED)
		return;

	if (view->ring)
		CHECK(munmap(view->ring, view->ring_bytes) == 0);
	view->ring = p;
	view->ring_bytes = size;
	n_mapped++;
}

static void do_use_ring(View *view)
{
	struct perf_event_mmap_page *ring = view->ring;
	uint64_t head;

	CHECK(poll(&(struct pollfd){ view->fd, POLLIN, 0 }, 1, 0) >= 0 || errno == EINTR);
	if (!ring)
		return;

	head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	CHECK(head % 8 == 0 && ring->data_offset + ring->data_size == view->ring_bytes);
	table[0] = ((volatile uint8_t *)ring)[below((long)view->ring_bytes)];

	if (scribbles && below(4) == 0)
		ring->data_tail = below(2) ? head :
					     head + (random() - RAND_MAX / 2) / (1 << below(30));
	if (below(8) == 0)
		CHECK(mremap(ring, view->ring_bytes, 2 * view->ring_bytes, MREMAP_MAYMOVE) ==
		      MAP_FAILED);
}

static void look_around(void)
{
	CLEANUP(fclosep) FILE *file = fopen(PMU_SYSFS "/type", "re");
	char text[16];
	int fd;

	CHECK(file && fgets(text, sizeof(text), file));
	type = number(text);

	fd = open_view((struct perf_event_attr){ .config = (uint64_t)PMU_VIEW_STATUS
							   << PMU_VIEW_SHIFT },
		       -1, -1, -1);
	CHECK(read(fd, &status, sizeof(status)) == sizeof(status) && close(fd) == 0);

	while ((fd = open_view((struct perf_event_attr){ .config = n_running + 1 }, -1, 0, -1)) >=
	       0) {
		close(fd);
		n_running++;
	}
	CHECK(errno == ENOENT && n_running > 0);
}

int main(int argc, char *argv[])
{
	static void (*const calls[])(View *) = {
		do_open, do_bad_open, do_wild_open, do_close,	 do_read,
		do_read, do_ioctl,    do_map,	    do_use_ring, do_use_ring,
	};
	long done = 0;

	if (argc != 4)
		errx(2, "Usage: pmu-calls root|reader|user|faults SEED N");

	signal(SIGTERM, on_term);
	srandom(number(argv[2]));
	look_around();
	scribbles = streq(argv[1], "root") || streq(argv[1], "user");
	if (streq(argv[1], "faults"))
		CHECK((fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC)) >= 0);
	for (size_t i = 0; i < ELEMENTSOF(views); i++)
		views[i].fd = -1;

	for (; done < number(argv[3]) && !ended; done++) {
		View *view = &views[below(ELEMENTSOF(views))];
		void (*call)(View *) = view->fd < 0 ? do_open : calls[below(ELEMENTSOF(calls))];

		if (streq(argv[1], "user") && done == number(argv[3]) / 10)
			CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 &&
			      setuid(NOBODY) == 0);
		/* A user would soon have none left. */
		if (call != do_close || geteuid() == 0)
			call(view);
	}

	printf("%ld %ld %ld %ld\n", done, n_opened, n_mapped, n_failed);
	return EXIT_SUCCESS;
}
