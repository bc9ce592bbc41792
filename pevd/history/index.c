/* SPDX-License-Identifier: GPL-2.0 */
#include "history/index.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "history/counts.h"
#include "history/dates.h"

static int read_at(int fd, uint64_t offset, size_t size, Buffer *out)
{
	ssize_t n;

	out->size = 0;
	if (!buffer_extend(out, size))
		return -ENOMEM;

	n = pread(fd, out->data, size, (off_t)offset);
	out->size = MAX(n, 0);
	return 0;
}

int index_read(int fd, const Block *b, Buffer *bytes, Reader parts[N_BLOCK_PARTS])
{
	return read_at(fd, b->offset + block_header_size(&b->header), block_parts_size(&b->header), bytes) ?:
		       block_split(&b->header, bytes, parts);
}

int index_unpack(const History *h, const Block *b, const Reader parts[N_BLOCK_PARTS],
		 HistoryChunk **out)
{
	int r = counts_unpack(parts[BLOCK_COUNTS], &b->header,
			      h->segments.items[b->segment].boot_id, out);

	for (uint32_t i = 0; i < b->n_clocks && r == 0; i++)
		list_add(&(*out)->arena, &(*out)->clocks, h->clocks.items[b->first_clock + i]);
	return r ?: (*out)->arena.error;
}

/* To read a file is no reason to write its inode. Only its owner may say so. */
static int open_file(const History *h, const Segment *s)
{
	int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	int fd = s->dir_fd < 0 ? fcntl(h->tail_fd, F_DUPFD_CLOEXEC, 3) :
				 openat(s->dir_fd, s->name, flags | O_NOATIME);

	if (fd < 0 && errno == EPERM)
		fd = openat(s->dir_fd, s->name, flags);
	return fd < 0 ? negative_errno() : fd;
}

int index_open(const History *h, const Segment *s)
{
	CLEANUP(closep) int fd = open_file(h, s);
	struct stat st;

	if (fd < 0)
		return fd == -ENOENT ? -ESTALE : fd;
	if (fstat(fd, &st) < 0)
		return negative_errno();

	return st.st_ino == s->inode ? TAKE_FD(fd) : -ESTALE;
}

static int add_block(History *h, Segment *s, int fd, uint64_t offset, Buffer *bytes)
{
	Block b = { .segment = h->segments.n, .offset = offset, .first_clock = h->clocks.n };
	HistoryClock clocks[HISTORY_MAX_CLOCKS];
	Reader parts[N_BLOCK_PARTS];
	uint64_t end;
	int r = read_at(fd, offset, BLOCK_MAX_HEADER_SIZE, bytes) ?:
			block_parse_header(reader_of(bytes->data, bytes->size), s->boot_id,
					   &b.header, clocks);

	if (r < 0)
		return r;

	/* The last is the one that a power cut can tear, and nothing must take it for stored. */
	end = offset + block_header_size(&b.header) + block_parts_size(&b.header);
	r = end > s->size		   ? -EBADMSG :
	    block_round_up(end) >= s->size ? index_read(fd, &b, bytes, parts) :
					     0;
	if (r < 0 || h->blocks.n == INDEX_MAX_BLOCKS || h->clocks.n > 2 * INDEX_MAX_BLOCKS)
		return r ?: -E2BIG;

	for (; b.n_clocks < b.header.n_clocks; b.n_clocks++)
		list_add(&h->arena, &h->clocks, clocks[b.n_clocks]);
	list_add(&h->arena, &h->blocks, b);
	s->n_blocks++;
	return h->arena.error ?: (int)(block_round_up(end) - offset);
}

/* After a page that begins no block, the next is sought page by page. Such a run counts once. */
static int add_blocks(History *h, Segment *s, int fd)
{
	CLEANUP(buffer_clear) Buffer bytes = {};
	bool is_lost = false;

	for (uint64_t offset = 0; offset < s->size;) {
		int r = add_block(h, s, fd, offset, &bytes);

		if (r < 0 && r != -EBADMSG && r != -EPROTONOSUPPORT)
			return r;

		s->n_newer += r == -EPROTONOSUPPORT;
		s->n_damaged += r == -EBADMSG && !is_lost;
		is_lost = r < 0;
		offset += is_lost ? BLOCK_PAGE : r;
	}

	return 0;
}

static int add_segment(History *h, Segment s)
{
	CLEANUP(closep) int fd = open_file(h, &s);
	struct stat st = {};
	int r = 0;

	if (fd == -ENOENT || fd == -EACCES || fd == -ENOMEM || fd == -EMFILE)
		return fd == -ENOENT ? 0 : fd;

	s.first_block = h->blocks.n;
	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) ||
	    st.st_size > INDEX_MAX_FILE_SIZE)
		s.n_damaged = 1;
	else
		s.size = st.st_size;

	s.inode = st.st_ino;
	s.room = MAX(st.st_size, st.st_blocks * 512);
	r = add_blocks(h, &s, fd);
	list_add(&h->arena, &h->segments, s);
	return r ?: h->arena.error;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void closedirp(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

/* Appends them in order, each in HISTORY_NAME_SIZE bytes. */
static int list_names(History *h, int dir_fd, Buffer *out)
{
	CLEANUP(closep) int fd = fcntl(dir_fd, F_DUPFD_CLOEXEC, 3);
	CLEANUP(closedirp) DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!dir)
		return negative_errno();

	fd = -1;
	rewinddir(dir);
	for (errno = 0; (entry = readdir(dir)); errno = 0) {
		if (out->size > INDEX_MAX_FILES * HISTORY_NAME_SIZE)
			return -E2BIG;
		if (history_name_is_valid(entry->d_name))
			buffer_put(out, entry->d_name, HISTORY_NAME_SIZE);
		else if (startswith(entry->d_name, FILE_TEMPORARY_PREFIX))
			list_add(&h->arena, &h->temporaries, arena_copy(&h->arena, entry->d_name));
	}
	if (errno != 0 || out->error)
		return out->error ?: negative_errno();

	if (out->size > 0)
		qsort(out->data, out->size / HISTORY_NAME_SIZE, HISTORY_NAME_SIZE, compare_names);
	return 0;
}

static int add_folder(History *h, int dir_fd, const Buffer *names, bool is_pending)
{
	int r = 0;

	for (size_t at = 0; at < names->size && r == 0; at += HISTORY_NAME_SIZE) {
		Segment s = { .dir_fd = dir_fd, .is_pending = is_pending };

		memcpy(s.name, names->data + at, sizeof(s.name));
		memcpy(s.boot_id, s.name + 11, sizeof(s.boot_id) - 1);
		r = add_segment(h, s);
	}

	return r;
}

int64_t index_follow(Block *last, const BlockHeader *next)
{
	if (!last)
		return 0;
	if (next->start > last->header.firm_end || next->end <= last->header.end)
		return last->header.end;

	return last->to = MAX(last->header.firm_end, last->from);
}

/* Gives each block its boot, the slices that count, and a clock if it has none. */
static int link_blocks(History *h)
{
	CLEANUP(freep) Block **lasts = calloc(h->segments.n + 1, sizeof(Block *));
	CLEANUP(pool_clear) Pool ids = {};

	pool_init(&ids);
	FOR_EACH(b, h->blocks) {
		const char *id = h->segments.items[b->segment].boot_id;
		int boot = lasts ? pool_add(&ids, id) : -ENOMEM;
		Block *last;

		if (boot == (int)h->boots.n)
			list_add(&h->arena, &h->boots,
				 { .start = b->header.start,
				   .wall_start = UNKNOWN,
				   .wall_end = UNKNOWN });
		if (boot < 0 || h->arena.error)
			return -ENOMEM;

		last = lasts[boot];
		b->boot = boot;
		b->from = index_follow(last, &b->header);
		b->to = b->header.end;
		if (b->from >= b->to)
			continue;

		if (b->n_clocks == 0 && last && last->n_clocks > 0) {
			b->first_clock = last->first_clock + last->n_clocks - 1;
			b->n_clocks = 1;
		}
		memcpy(h->boots.items[boot].id, id, BOOT_ID_SIZE);
		h->boots.items[boot].end = b->to;
		lasts[boot] = b;
	}

	return 0;
}

static int scan(History *h, const Buffer *spooled)
{
	Segment tail = { .dir_fd = -1, .is_pending = true };
	CLEANUP(buffer_clear) Buffer stored = {};
	int r = h->dir_fd < 0 ? 0 : list_names(h, h->dir_fd, &stored);

	r = r ?: add_folder(h, h->dir_fd, &stored, false);
	r = r ?: add_folder(h, h->spool_fd, spooled, true);

	memcpy(tail.boot_id, h->tail_boot_id, sizeof(tail.boot_id));
	return r < 0 || h->tail_fd < 0 ? r : add_segment(h, tail);
}

static size_t count_spooled(const History *h)
{
	size_t n = 0;

	FOR_EACH(s, h->segments)
		n += s->is_pending && s->dir_fd >= 0;
	return n;
}

int index_scan(History *h)
{
	CLEANUP(buffer_clear) Buffer spooled = {};
	int r;

	/* A file that leaves the spool meanwhile may have reached the disk only after its scan. */
	for (int tries = 0; tries < INDEX_MAX_TRIES; tries++) {
		arena_clear(&h->arena);
		memset(&h->segments, 0, offsetof(History, arena) - offsetof(History, segments));

		spooled.size = 0;
		r = (h->spool_fd < 0 ? 0 : list_names(h, h->spool_fd, &spooled)) ?:
										   scan(h, &spooled);
		if (r < 0 || count_spooled(h) == spooled.size / HISTORY_NAME_SIZE)
			return r ?: link_blocks(h) ?: dates_settle(h);
	}

	return -ESTALE;
}

int index_open_folder(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOATIME);

	if (fd < 0 && errno == EPERM)
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

int history_open(const char *folder, History **out)
{
	CLEANUP(history_freep) History *h = malloc(sizeof(*h));
	int r;

	if (!h)
		return -ENOMEM;

	*h = (History){ .dir_fd = folder ? index_open_folder(folder) : -1, -1, -1 };
	r = folder && h->dir_fd < 0 ? h->dir_fd : index_scan(h);
	if (r == 0)
		*out = TAKE_PTR(h);
	return r;
}

History *history_free(History *h)
{
	if (!h)
		return NULL;

	closep(&h->dir_fd);
	closep(&h->spool_fd);
	closep(&h->tail_fd);
	arena_clear(&h->arena);
	free(h);
	return NULL;
}

const HistoryBoot *history_boots(const History *h, size_t *n)
{
	*n = h->boots.n;
	return h->boots.items;
}

const HistoryBoot *history_boot(const History *h, const char *id)
{
	FOR_EACH(boot, h->boots)
		if (streq(boot->id, id))
			return boot;

	return NULL;
}
