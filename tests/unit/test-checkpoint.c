// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/file.h"
#include "collect/checkpoint.h"
#include "records.h"

#define N_COMMITS 4

static const uint8_t boot_id[16] = { 1 };

typedef struct Writer {
	State *state;
	Checkpoint checkpoint;
	int dir_fd;
} Writer;

static void writer_clear(Writer *w)
{
	state_free(w->state);
	checkpoint_clear(&w->checkpoint);
	close(w->dir_fd);
}

static Writer writer_new(void)
{
	Writer w = { .state = new_state(), .dir_fd = scratch_dir() };

	checkpoint_init(&w.checkpoint, w.dir_fd, boot_id);
	return w;
}

/* Something for each part of the state, with one CLOCK sample. */
static int commit(Writer *w)
{
	uint64_t n = samples_of(w->state, CLOCK) % 100 + 2;
	int r;

	put_exec(n, "/bin/a", 0x1000);
	put_record(PERF_RECORD_CGROUP, 0, &n, sizeof(n), "/a.service");
	put_record(PERF_RECORD_KSYMBOL, 0, &(KsymbolRecord){ .start = n, .size = 1 },
		   sizeof(KsymbolRecord), "bpf");
	put_hit((Hit){ .pid = n, .ip = 0x1000 + n, .cgroup = n });
	put_hit((Hit){ OOM, .cpu = 1 });
	assert_ok(state_apply(w->state, pending.data, pending.size));
	r = checkpoint_commit(&w->checkpoint, w->state, &pending);
	pending.size = 0;
	return r;
}

/* Go on as the next process would. */
static int restart(Writer *w)
{
	state_free(w->state);
	w->state = new_state();
	checkpoint_clear(&w->checkpoint);
	checkpoint_init(&w->checkpoint, w->dir_fd, boot_id);
	return checkpoint_load(&w->checkpoint, w->state);
}

static void assert_restart_changes_nothing(Writer *w)
{
	CLEANUP(buffer_clear) Buffer before = {};
	CLEANUP(buffer_clear) Buffer after = {};

	state_encode(w->state, &before);
	assert_ok(restart(w));
	state_encode(w->state, &after);
	assert_int_equal(after.size, before.size);
	assert_memory_equal(after.data, before.data, before.size);
}

/* `ends` gets the file's size after each commit. */
static Buffer write_commits(Writer *w, size_t ends[N_COMMITS])
{
	Buffer file = {};

	for (int i = 0; i < N_COMMITS; i++) {
		assert_ok(commit(w));
		ends[i] = w->checkpoint.size;
	}
	assert_ok(file_read(w->dir_fd, CHECKPOINT_FILE, &file));
	return file;
}

static int restart_from(Writer *w, const void *data, size_t size)
{
	CLEANUP(closep) int fd = -1;

	assert_ok(unlinkat(w->dir_fd, CHECKPOINT_FILE, 0));
	fd = openat(w->dir_fd, CHECKPOINT_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_ok(file_write_fd(fd, data, size));
	return restart(w);
}

TEST(a_restart_after_any_commit_finds_the_same_state)
{
	CLEANUP(writer_clear) Writer w = writer_new();

	assert_int_equal(restart(&w), -ENOENT);
	for (int i = 0; i < N_COMMITS; i++) {
		assert_ok(commit(&w));
		assert_restart_changes_nothing(&w);
	}
	assert_true(w.checkpoint.size > w.checkpoint.image_size);
}

TEST(a_file_cut_at_any_byte_gives_the_commits_before_the_cut_and_can_be_continued)
{
	CLEANUP(writer_clear) Writer w = writer_new();
	size_t ends[N_COMMITS], whole = 0;
	CLEANUP(buffer_clear) Buffer file = write_commits(&w, ends);

	for (size_t size = 0; size <= file.size; size++) {
		int r = restart_from(&w, file.data, size);

		whole += whole < N_COMMITS && size == ends[whole];
		if (whole == 0) {
			assert_true(r < 0);
			continue;
		}

		assert_ok(r);
		assert_int_equal(samples_of(w.state, CLOCK), whole);
		if (size % 37 == 0) {
			assert_ok(commit(&w));
			assert_restart_changes_nothing(&w);
		}
	}
	assert_int_equal(whole, N_COMMITS);
}

TEST(any_flipped_byte_is_refused)
{
	CLEANUP(writer_clear) Writer w = writer_new();
	size_t ends[N_COMMITS];
	CLEANUP(buffer_clear) Buffer file = write_commits(&w, ends);

	for (size_t i = 0; i < file.size; i++) {
		uint8_t mask = 1 + random_below(255);

		file.data[i] ^= mask;
		if (restart_from(&w, file.data, file.size) == 0)
			fail_msg("byte %zu of %zu is not checked", i, file.size);
		file.data[i] ^= mask;
	}
}

TEST(another_boot_and_a_newer_version_are_told_apart_from_damage)
{
	CLEANUP(writer_clear) Writer w = writer_new();
	size_t ends[N_COMMITS];
	CLEANUP(buffer_clear) Buffer file = write_commits(&w, ends);

	file.data[16]++;
	assert_int_equal(restart_from(&w, file.data, file.size), -ESTALE);
	memcpy(file.data + 8, &(uint64_t){ CHECKPOINT_VERSION + 1 }, sizeof(uint64_t));
	assert_int_equal(restart_from(&w, file.data, file.size), -EPROTONOSUPPORT);
	memcpy(file.data + 8, &(uint64_t){ CHECKPOINT_OLDEST_VERSION - 1 }, sizeof(uint64_t));
	assert_int_equal(restart_from(&w, file.data, file.size), -EBADMSG);
	memcpy(file.data + 8, &(uint64_t){ CHECKPOINT_VERSION }, sizeof(uint64_t));
	file.data[0]++;
	assert_int_equal(restart_from(&w, file.data, file.size), -EBADMSG);
}

TEST(a_damaged_image_is_refused_or_usable_even_without_its_checksum)
{
	CLEANUP(writer_clear) Writer w = writer_new();
	CLEANUP(buffer_clear) Buffer image = {};

	assert_ok(commit(&w));
	state_encode(w.state, &image);
	for (size_t i = 0; i < image.size; i++) {
		CLEANUP(state_freep) State *state = new_state();
		Reader in = reader_of(image.data, image.size);

		image.data[i] ^= 0x41;
		if (state_decode(state, &in, CHECKPOINT_VERSION) == 0) {
			state->limits.full.frames = 0;
			put_hit((Hit){ .pid = 2, .ip = 0x1000, .cgroup = 2 });
			apply(state);
		}
		image.data[i] ^= 0x41;
	}
}

TEST(batches_give_way_to_a_new_image_now_and_then)
{
	CLEANUP(writer_clear) Writer w = writer_new();
	int images = 0;

	for (int i = 0; i < 3000; i++) {
		assert_ok(commit(&w));
		images += w.checkpoint.size == w.checkpoint.image_size;
		assert_in_range(w.checkpoint.size, 0, 1 << 20);
	}
	assert_in_range(images, 2, 5);
	assert_restart_changes_nothing(&w);
}

TEST(a_full_disk_leaves_the_last_commit_and_the_next_catches_up)
{
	CLEANUP(writer_clear) Writer w = writer_new();
	CLEANUP(writer_clear) Writer reader = { .checkpoint.fd = -1, .dir_fd = dup(w.dir_fd) };
	struct rlimit old, full;
	int r;

	assert_ok(commit(&w));
	signal(SIGXFSZ, SIG_IGN);
	assert_ok(getrlimit(RLIMIT_FSIZE, &old));
	full = (struct rlimit){ w.checkpoint.size + 20, old.rlim_max };
	assert_ok(setrlimit(RLIMIT_FSIZE, &full));
	r = commit(&w);
	assert_ok(setrlimit(RLIMIT_FSIZE, &old));

	assert_int_equal(r, -EFBIG); /* as that limit has it */
	assert_int_equal(faccessat(w.dir_fd, CHECKPOINT_FILE ".new", F_OK, 0), -1);
	assert_ok(restart(&reader));
	assert_int_equal(samples_of(reader.state, CLOCK), 1);

	assert_ok(commit(&w));
	assert_restart_changes_nothing(&w);
}
