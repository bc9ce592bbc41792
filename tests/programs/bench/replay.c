/* SPDX-License-Identifier: GPL-2.0 */

/*
 * bench-replay CPUS BYTES gives each of so many CPUs the first BYTES of a real ring, and has the
 * collector drain them all into a checkpoint. The current folder holds the ring in ring.bin and the
 * kernel's table of events in events.bin.
 *
 * It prints the records, the samples drained, the bytes of heap, and the descriptors opened.
 */

#include <fcntl.h>
#include <malloc.h>

#include "base/file.h"
#include "base/log.h"
#include "fake-kernel.h"

/* Cuts the ring after its last whole record within `size`, and returns how many there are. */
static uint64_t keep_records(Buffer *ring, size_t size)
{
	Reader in = reader_of(ring->data, MIN(size, ring->size));
	struct perf_event_header header;
	uint64_t n = 0;

	for (ring->size = 0;; n++) {
		reader_get(&in, &header, sizeof(header));
		if (!reader_take(&in, header.size - sizeof(header)))
			return n;
		ring->size += header.size;
	}
}

static int next_fd(void)
{
	CLEANUP(closep) int fd = dup(fake.ring_fds[RING_SAMPLES]);

	return fd;
}

static int drain(Sources *sources, uint64_t n_records)
{
	CLEANUP(collector_freep) Collector *c = NULL;
	struct mallinfo2 heap;
	uintmax_t samples = 0;
	int first_fd = next_fd();
	ssize_t r = collector_new(sources, AT_FDCWD, (uint8_t[16]){}, &c);

	if (r == 0)
		r = collector_drain(c);
	if (r < 0)
		return (int)r;
	if (c->commit_error || c->state->progress.malformed > 0)
		return c->commit_error ?: -EBADMSG;

	for (uint32_t i = 0; i < c->state->n_tallies; i++)
		samples += c->state->tallies[i].fields[TALLY_SAMPLES];

	heap = mallinfo2();
	printf("%ju %ju %zu %d\n", (uintmax_t)n_records * sources->status.n_cpus, samples,
	       heap.uordblks + heap.hblkhd, next_fd() - first_fd);
	return 0;
}

static int run(uint32_t n_cpus, size_t size)
{
	CLEANUP(buffer_clear) Buffer events = {};
	CLEANUP(buffer_clear) Buffer ring = {};
	const PmuStatus status = { .n_cpus = n_cpus, .ring_size = { size } };
	uint64_t n_records;
	int r = file_read(AT_FDCWD, "events.bin", &events);

	r = r ?: file_read(AT_FDCWD, "ring.bin", &ring);
	if (r != 0)
		return r;

	n_records = keep_records(&ring, size);

	(void)unlink(CHECKPOINT_FILE);
	r = fake_boot(&status, (PmuEvent *)events.data, events.size / sizeof(PmuEvent));
	for (uint32_t cpu = 0; cpu < n_cpus && r == 0; cpu++)
		r = fake_publish(cpu, RING_SAMPLES, &ring);
	buffer_clear(&ring);
	return r ?: drain(&fake.sources, n_records);
}

int main(int argc, char *argv[])
{
	int r = argc == 3 ? run(strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10)) : -EINVAL;

	return r < 0 && log_error_errno(r, "Cannot replay the ring");
}
