/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/checkpoint.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"

#define TEMPORARY_FILE CHECKPOINT_FILE ".new"
#define MAGIC "PEVDSTAT"
/* Batches that are always let pile up, however small the image. */
#define MIN_LOG_SIZE (512 << 10)
/* How much of the file is resident while it is checked. */
#define SLICE_SIZE (64 << 10)

typedef struct FileHeader {
	char magic[8];
	uint64_t version;
	uint8_t boot_id[16];
} FileHeader;

/* The payload follows, padded with zeros to a multiple of 8 bytes. */
typedef struct FrameHeader {
	uint32_t size, checksum;
} FrameHeader;

static const uint8_t zeros[8];

static size_t padding_of(size_t size)
{
	return -size % 8;
}

void checkpoint_init(Checkpoint *c, int dir_fd, const uint8_t boot_id[16])
{
	*c = (Checkpoint){ .dir_fd = dir_fd, .fd = -1 };
	memcpy(c->boot_id, boot_id, sizeof(c->boot_id));
}

void checkpoint_clear(Checkpoint *c)
{
	closep(&c->fd);
	c->fd = -1;
}

uint32_t checkpoint_checksum(const void *data, size_t size)
{
	return data ? XXH64(data, size, 0) : XXH64("", 0, 0);
}

static uint32_t checksum_of(Reader in)
{
	XXH64_state_t hash;

	XXH64_reset(&hash, 0);
	while (in.left > 0) {
		size_t size = MIN(in.left, SLICE_SIZE);
		const void *slice = reader_take(&in, size);

		XXH64_update(&hash, slice, size);
		if (in.left > 0)
			reader_release(&in, slice);
	}

	return XXH64_digest(&hash);
}

/* Whether a whole batch with this checksum is there, so that it is its size which is wrong. */
static bool begins_with_batch(Reader rest, uint32_t checksum)
{
	XXH64_state_t hash;

	XXH64_reset(&hash, 0);
	while (rest.left >= sizeof(uint64_t)) {
		const void *word = reader_take(&rest, sizeof(uint64_t));

		XXH64_update(&hash, word, sizeof(uint64_t));
		if ((uint32_t)XXH64_digest(&hash) == checksum)
			return true;
	}

	return false;
}

/* Returns -ENODATA if the file ends within the frame, or before it. */
static int read_frame(Reader *file, Reader *payload)
{
	uint64_t padding = 0;
	FrameHeader header;
	Reader rest;

	reader_get(file, &header, sizeof(header));
	rest = *file;
	*payload = reader_of(reader_take(file, header.size), header.size);
	payload->is_mapped = file->is_mapped;
	reader_get(file, &padding, padding_of(header.size));
	if (file->error)
		return !rest.error && begins_with_batch(rest, header.checksum) ? -EBADMSG :
										 -ENODATA;

	if (checksum_of(*payload) != header.checksum)
		return -EBADMSG;

	return padding == 0 ? 0 : -EBADMSG;
}

/* Returns the version. */
static int check_header(const Checkpoint *c, Reader *file)
{
	FileHeader header;

	reader_get(file, &header, sizeof(header));
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0 ||
	    header.version < CHECKPOINT_OLDEST_VERSION)
		return -EBADMSG;
	if (header.version > CHECKPOINT_VERSION)
		return -EPROTONOSUPPORT;

	return memcmp(header.boot_id, c->boot_id, sizeof(c->boot_id)) == 0 ? (int)header.version :
									     -ESTALE;
}

static int load(Checkpoint *c, State *state, Reader file)
{
	const uint8_t *start = file.data, *released = start;
	size_t size = file.left;
	int version = check_header(c, &file), r;
	Reader payload;

	if (version < 0)
		return version;

	r = read_frame(&file, &payload) ?: state_decode(state, &payload, version);
	if (r < 0)
		return r == -ENODATA ? -EBADMSG : r;
	c->image_size = file.data - start;

	do {
		if (file.data - released >= SLICE_SIZE) {
			reader_release(&file, released);
			released = file.data;
		}

		c->size = file.data - start;
		r = read_frame(&file, &payload) ?: state_apply(state, payload.data, payload.left);
	} while (r == 0);
	if (r != -ENODATA)
		return r;

	/* Where appending is not possible, the next commit writes a new file. */
	if (c->size == size && version == CHECKPOINT_VERSION)
		c->fd = openat(c->dir_fd, CHECKPOINT_FILE, O_WRONLY | O_APPEND | O_CLOEXEC);

	return 0;
}

/* The file is in memory already, and can be twice as large as the state. So it is not copied. */
int checkpoint_load(Checkpoint *c, State *state)
{
	CLEANUP(closep)
	int fd = openat(c->dir_fd, CHECKPOINT_FILE, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat st;
	void *bytes;
	int r;

	if (fd < 0 || fstat(fd, &st) < 0)
		return negative_errno();
	if (st.st_size > CHECKPOINT_MAX_SIZE)
		return -EFBIG;
	if (!S_ISREG(st.st_mode) || st.st_size == 0)
		return -EBADMSG;

	bytes = mmap(NULL, st.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		return negative_errno();

	r = load(c, state, (Reader){ .data = bytes, .left = st.st_size, .is_mapped = true });
	munmap(bytes, st.st_size);
	return r;
}

static int write_frame(Checkpoint *c, int fd, const Buffer *payload)
{
	FrameHeader header = {
		.size = payload->size,
		.checksum = checkpoint_checksum(payload->data, payload->size),
	};
	struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ payload->data, payload->size },
		{ (void *)zeros, padding_of(payload->size) },
	};
	size_t size = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
	ssize_t n;

	if (c->size + size > CHECKPOINT_MAX_SIZE)
		return -EFBIG;

	n = writev(fd, parts, ELEMENTSOF(parts));
	if (n < 0)
		return negative_errno();
	if ((size_t)n != size)
		return -ENOSPC;

	c->size += n;
	return 0;
}

typedef struct Image {
	int fd;
	size_t size;
	XXH64_state_t hash;
} Image;

static int write_piece(void *userdata, const void *data, size_t size)
{
	Image *image = userdata;

	image->size += size;
	if (image->size > CHECKPOINT_MAX_SIZE - sizeof(FileHeader) - sizeof(FrameHeader))
		return -EFBIG;

	XXH64_update(&image->hash, data, size);
	return file_write_fd(image->fd, data, size);
}

/* Into a new file. The image is written as it is made, and the headers last. */
static int fill_file(Checkpoint *c, int fd, const State *state)
{
	struct {
		FileHeader file;
		FrameHeader frame;
	} headers = { .file.version = CHECKPOINT_VERSION };
	Image image = { .fd = fd };
	const Sink sink = { write_piece, &image };
	CLEANUP(buffer_clear) Buffer out = { .sink = &sink };
	ssize_t n;
	int r;

	if (lseek(fd, sizeof(headers), SEEK_SET) < 0)
		return negative_errno();

	XXH64_reset(&image.hash, 0);
	state_encode(state, &out);
	r = buffer_flush(&out) ?: file_write_fd(fd, zeros, padding_of(image.size));
	if (r < 0)
		return r;

	memcpy(headers.file.magic, MAGIC, sizeof(headers.file.magic));
	memcpy(headers.file.boot_id, c->boot_id, sizeof(c->boot_id));
	headers.frame = (FrameHeader){ image.size, XXH64_digest(&image.hash) };
	n = pwrite(fd, &headers, sizeof(headers), 0);
	if (n != sizeof(headers))
		return n < 0 ? negative_errno() : -ENOSPC;

	c->size = sizeof(headers) + image.size + padding_of(image.size);
	return 0;
}

static int write_image(Checkpoint *c, const State *state)
{
	CLEANUP(closep) int fd = -1;
	int r;

	fd = openat(c->dir_fd, TEMPORARY_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return negative_errno();

	r = fill_file(c, fd, state);
	if (r == 0 && renameat(c->dir_fd, TEMPORARY_FILE, c->dir_fd, CHECKPOINT_FILE) < 0)
		r = negative_errno();
	if (r < 0) {
		unlinkat(c->dir_fd, TEMPORARY_FILE, 0);
		return r;
	}

	c->image_size = c->size;
	c->fd = TAKE_FD(fd);
	return 0;
}

int checkpoint_commit(Checkpoint *c, const State *state, const Buffer *batch)
{
	if (c->fd >= 0 && c->size - c->image_size < MAX(c->image_size, MIN_LOG_SIZE) &&
	    write_frame(c, c->fd, batch) == 0)
		return 0;

	checkpoint_clear(c);
	return write_image(c, state);
}

int checkpoint_compact(Checkpoint *c, const State *state)
{
	if (c->fd >= 0 && c->size - c->image_size <= c->image_size)
		return 0;

	checkpoint_clear(c);
	return write_image(c, state);
}
