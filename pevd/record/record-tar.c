/* SPDX-License-Identifier: GPL-2.0 */
/* As much of POSIX's ustar format as it takes to hold a few small files. */
#include "record/record.h"

#include <sys/stat.h>
#include <tar.h>

#include "record/tables.h"

#define PART_SUFFIX ".tsv.zst"
#define ORIGINAL_NAME "original.json.gz"
/* Eleven octal digits. */
#define MAX_TIME ((INT64_C(1) << 33) - 1)

typedef struct Header {
	char name[100], mode[8], uid[8], gid[8], size[12], time[12], checksum[8], type, link[100];
	char magic[TMAGLEN], version[TVERSLEN], rest[247];
} Header;

static const char zeros[2 * TAR_BLOCK];

static size_t padding_of(size_t size)
{
	return -size % TAR_BLOCK;
}

static unsigned long checksum_of(const Header *header)
{
	uint32_t sum = ' ' * sizeof(header->checksum);

	for (size_t i = 0; i < sizeof(*header); i++)
		sum += ((const uint8_t *)header)[i];
	for (size_t i = 0; i < sizeof(header->checksum); i++)
		sum -= (uint8_t)header->checksum[i];

	return sum;
}

static void put_member(Buffer *out, const char *name, const char *suffix, const Buffer *data,
		       int64_t time)
{
	Header header = { .mode = "0000600",
			  .uid = "0000000",
			  .gid = "0000000",
			  .type = REGTYPE,
			  .magic = TMAGIC,
			  .version = { '0', '0' } };

	snprintf(header.name, sizeof(header.name), "%s%s", name, suffix);
	snprintf(header.size, sizeof(header.size), "%011o", (unsigned int)data->size);
	/* tar warns of a time of 0. */
	snprintf(header.time, sizeof(header.time), "%011llo",
		 (unsigned long long)(MIN(MAX(time, 1), MAX_TIME) & MAX_TIME));
	snprintf(header.checksum, sizeof(header.checksum), "%07lo",
		 checksum_of(&header) & 07777777);

	buffer_put(out, &header, sizeof(header));
	buffer_put(out, data->data, data->size);
	buffer_put(out, zeros, padding_of(data->size));
}

void record_put_tar(const Record *record, Buffer *out)
{
	/* An empty part is there too, or else a reader could not tell it from one that is lost. */
	static uint8_t empty_frame[] = { 0x28, 0xb5, 0x2f, 0xfd, 0x20, 0x00, 0x01, 0x00, 0x00 };
	const Buffer empty = { .data = empty_frame, .size = sizeof(empty_frame) };

	for (BootPart part = 0; part < N_PARTS; part++)
		if (part < PART_JOBS ||
		    record->parts[part == PART_JOBS ? PART_WAITS : part].size > 0)
			put_member(out, part_names[part], PART_SUFFIX,
				   record->parts[part].size > 0 ? &record->parts[part] : &empty,
				   record->time);
	if (record->original.size > 0)
		put_member(out, ORIGINAL_NAME, "", &record->original, record->time);
	buffer_put(out, zeros, sizeof(zeros));
}

bool record_is_tar(Reader start)
{
	const Header *header = (const Header *)start.data;
	const char *first = part_names[PART_SUMMARY];

	if (start.left < TAR_BLOCK)
		return start.left >= strlen(first) && memcmp(start.data, first, strlen(first)) == 0;

	/* JSON could have the magic by chance, but never a NUL. */
	return memcmp(header->magic, TMAGIC, strlen(TMAGIC)) == 0 && memchr(header, 0, TAR_BLOCK);
}

static uint64_t octal_of(const char *field, size_t size)
{
	uint64_t number = 0;

	for (size_t i = 0; i < size && (field[i] >= '0' ? field[i] <= '7' : number == 0); i++)
		number = field[i] >= '0' ? 8 * number + field[i] - '0' : 0;

	return number;
}

/* N_PARTS for any other member. Whoever has packed the members anew may have put "./" in front. */
static BootPart part_of(const Header *header)
{
	const char *name = header->name;
	BootPart part = 0;

	if (name[sizeof(header->name) - 1] || (header->type != REGTYPE && header->type != AREGTYPE))
		return N_PARTS;

	name = startswith(name, "./") ?: name;
	while (part < N_PARTS && !streq(startswith(name, part_names[part]) ?: "", PART_SUFFIX))
		part++;
	return part;
}

static int read_exactly(Input *in, void *out, size_t size, Why *why)
{
	int n = input_read(in, out, size, why);

	return n < 0 ? n : (size_t)n < size ? why_set(why, -EBADMSG, "it is cut short") : 0;
}

/* With NULL it is passed over. */
static int read_member(Input *in, uint64_t size, Buffer *out, Why *why)
{
	size_t left = size + padding_of(size);
	char block[8 * TAR_BLOCK];
	int r = 0;

	if (size > RECORD_MAX_TEXT)
		return why_set(why, -EFBIG, "it holds more than %d MiB", RECORD_MAX_TEXT >> 20);

	if (out) {
		out->size = 0;
		if (!buffer_extend(out, left))
			return why_set_errno(why, -ENOMEM);

		out->size = size;
		return read_exactly(in, out->data, left, why);
	}

	for (; left > 0 && r == 0; left -= MIN(left, sizeof(block)))
		r = read_exactly(in, block, MIN(left, sizeof(block)), why);
	return r;
}

/* If so, a reader can stop at the last part that it wants, and still notices a file that was cut. */
static bool is_seen_to_be_whole(const Input *in)
{
	char last[TAR_BLOCK];
	struct stat st;

	return gzdirect(in->file) && fstat(in->fd, &st) == 0 && S_ISREG(st.st_mode) &&
	       st.st_size % TAR_BLOCK == 0 &&
	       pread(in->fd, last, sizeof(last), st.st_size - TAR_BLOCK) == sizeof(last) &&
	       memcmp(last, zeros, sizeof(last)) == 0;
}

int record_read_tar(Record *record, BootParts parts, Reader start, Input *in, Why *why)
{
	unsigned int wanted = parts;
	Header header;
	int r = 0;

	reader_get(&start, &header, sizeof(header));
	if (start.error)
		return why_set(why, -EBADMSG, "it is cut short");

	while (r == 0 && memcmp(&header, zeros, sizeof(header)) != 0) {
		BootPart part = part_of(&header);
		bool is_wanted = wanted & 1U << part;
		Buffer *out = is_wanted ? &record->parts[part] : NULL;

		if (octal_of(header.checksum, sizeof(header.checksum)) != checksum_of(&header))
			return why_set(why, -EBADMSG, "a header of its tar file is damaged");

		if (parts == WITH_ALL &&
		    strncmp(header.name, ORIGINAL_NAME, sizeof(header.name)) == 0)
			out = &record->original;

		r = read_member(in, octal_of(header.size, sizeof(header.size)), out, why);
		wanted &= ~(1U << part);
		if (r == 0 && is_wanted && wanted == 0 && parts != WITH_ALL &&
		    is_seen_to_be_whole(in))
			return 0;

		r = r ?: read_exactly(in, &header, sizeof(header), why);
	}

	/* With no more than zeros where a header should be, the file seems to end there. */
	record->missing = wanted;
	return r ?: input_finish(in, why);
}
