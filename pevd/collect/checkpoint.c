/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/checkpoint.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <zlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"

#define TEMPORARY_FILE CHECKPOINT_FILE ".new"
#define MAGIC "PEVDSTAT"
/* CRC-32 took longer than all else that is done with a sample. */
#define FIRST_WITH_XXH64 3
/* Batches that are always let pile up, however small the image. */
#define MIN_LOG_SIZE (512 << 10)

typedef struct FileHeader {
	char magic[8];
	uint64_t version;
	uint8_t boot_id[16];
} FileHeader;

/* The payload follows, padded with zeros to a multiple of 8 bytes. */
typedef struct FrameHeader {
	uint32_t size, checksum;
} FrameHeader;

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

uint32_t checkpoint_checksum(uint64_t version, const void *data, size_t size)
{
	return version < FIRST_WITH_XXH64 ? crc32(0, data, size) : XXH64(data, size, 0);
}

/* Whether a whole batch with this checksum is there, so that it is its size which is wrong. */
static bool begins_with_batch(Reader rest, int version, uint32_t checksum)
{
	XXH64_state_t hash;
	uLong crc = 0;

	XXH64_reset(&hash, 0);
	while (rest.left >= sizeof(uint64_t)) {
		const void *word = reader_take(&rest, sizeof(uint64_t));

		crc = crc32(crc, word, sizeof(uint64_t));
		XXH64_update(&hash, word, sizeof(uint64_t));
		if ((uint32_t)(version < FIRST_WITH_XXH64 ? crc : XXH64_digest(&hash)) == checksum)
			return true;
	}

	return false;
}

/* Returns -ENODATA if the file ends within the frame, or before it. */
static int read_frame(Reader *file, int version, Reader *payload)
{
	uint64_t padding = 0;
	FrameHeader header;
	Reader rest;

	reader_get(file, &header, sizeof(header));
	rest = *file;
	*payload = reader_of(reader_take(file, header.size), header.size);
	reader_get(file, &padding, padding_of(header.size));
	if (file->error)
		return !rest.error && begins_with_batch(rest, version, header.checksum) ? -EBADMSG :
											  -ENODATA;

	if (checkpoint_checksum(version, payload->data, header.size) != header.checksum)
		return -EBADMSG;

	return padding == 0 ? 0 : -EBADMSG;
}

/* Returns the version. */
static int check_header(const Checkpoint *c, Reader *file)
{
	FileHeader header;

	reader_get(file, &header, sizeof(header));
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
		return -EBADMSG;
	if (header.version == 0 || header.version > CHECKPOINT_VERSION)
		return -EPROTONOSUPPORT;

	return memcmp(header.boot_id, c->boot_id, sizeof(c->boot_id)) == 0 ? (int)header.version :
									     -ESTALE;
}

int checkpoint_load(Checkpoint *c, State *state)
{
	CLEANUP(buffer_clear) Buffer bytes = {};
	Reader file, payload;
	int version, r;

	r = file_read_at_most(c->dir_fd, CHECKPOINT_FILE, CHECKPOINT_MAX_SIZE, &bytes);
	if (r < 0)
		return r;

	file = reader_of(bytes.data, bytes.size);
	version = check_header(c, &file);
	if (version < 0)
		return version;

	r = read_frame(&file, version, &payload) ?: state_decode(state, &payload, version);
	if (r < 0)
		return r == -ENODATA ? -EBADMSG : r;
	c->image_size = bytes.size - file.left;

	do {
		c->size = bytes.size - file.left;
		r = read_frame(&file, version, &payload) ?:
			    state_apply(state, payload.data, payload.left);
	} while (r == 0);
	if (r != -ENODATA)
		return r;

	/* Where appending is not possible, the next commit writes a new file. */
	if (c->size == bytes.size && version == CHECKPOINT_VERSION)
		c->fd = openat(c->dir_fd, CHECKPOINT_FILE, O_WRONLY | O_APPEND | O_CLOEXEC);

	return 0;
}

static int write_frame(Checkpoint *c, int fd, const Buffer *payload)
{
	static const uint8_t zeros[8];
	FrameHeader header = {
		.size = payload->size,
		.checksum = checkpoint_checksum(CHECKPOINT_VERSION, payload->data, payload->size),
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

static int write_image(Checkpoint *c, const State *state)
{
	CLEANUP(buffer_clear) Buffer image = {};
	CLEANUP(closep) int fd = -1;
	FileHeader header = { .magic = MAGIC, .version = CHECKPOINT_VERSION };
	int r;

	fd = openat(c->dir_fd, TEMPORARY_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return negative_errno();

	memcpy(header.boot_id, c->boot_id, sizeof(header.boot_id));
	state_encode(state, &image);

	c->size = sizeof(header);
	r = image.error ?: file_write_fd(fd, &header, sizeof(header)) ?: write_frame(c, fd, &image);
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
