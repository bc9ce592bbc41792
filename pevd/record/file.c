/* SPDX-License-Identifier: GPL-2.0 */
#include "record/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/table.h"
#include "record/gzip.h"
#include "record/json.h"
#include "record/validate.h"

static uint64_t stamp_of(const struct stat *st)
{
	const uint64_t facts[] = { st->st_ino, st->st_size, st->st_mtim.tv_sec,
				   st->st_mtim.tv_nsec };

	return S_ISREG(st->st_mode) ? hash_bytes(facts, sizeof(facts)) | 1 : 0;
}

static int decode(Input *in, Boot *boot, BootParts parts, Why *why)
{
	CLEANUP(record_clear) Record record = {};
	uint8_t start[TAR_BLOCK];
	int n = input_read(in, start, sizeof(start), why), r;

	if (n < 0)
		return n;
	if (record_is_tar(reader_of(start, n)))
		return record_read_tar(&record, parts, reader_of(start, n), in, why) ?:
			       record_unpack(&record, boot, parts, why);

	boot->parts = parts | WITH_OWNERS;
	r = boot_read_json(boot, boot->parts, reader_of(start, n), in, why);
	return r < 0 ? r : boot_validate(boot, boot->parts, why) ?: r;
}

int boot_load(const char *path, BootParts parts, Boot **out, Why *why)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	CLEANUP(boot_freep) Boot *boot = NULL;
	CLEANUP(input_close) Input in = {};
	struct stat st;
	int r;

	if (fd < 0 || fstat(fd, &st) < 0)
		return why_set_errno(why, negative_errno());
	if (S_ISDIR(st.st_mode))
		return why_set(why, -EISDIR, "it is a folder");

	boot = boot_new();
	if (!boot)
		return why_set_errno(why, -ENOMEM);

	boot->path = arena_copy(&boot->arenas[PART_SUMMARY], path);
	boot->stamp = stamp_of(&st);
	r = input_open(&in, TAKE_FD(fd), why) ?:
		    decode(&in, boot, boot->stamp ? parts : WITH_ALL, why);
	if (r >= 0)
		*out = TAKE_PTR(boot);
	return r;
}

static const char *advice_for(int error)
{
	switch (error) {
	case -EACCES:
		return " Run as root, or use a copy that you may read.";
	case -EISDIR:
		return " Name a record in it, or give it with -D.";
	case -EPROTONOSUPPORT:
		return " Use a newer pevctl.";
	case -EBADMSG:
	case -EFBIG:
	case -E2BIG:
		return " Replace it with a good copy, or remove it.";
	default:
		return "";
	}
}

int boot_log_unreadable(const char *path, int error, const Why *why)
{
	return log_error(error, "Cannot read %s: %s.%s", path, why->text, advice_for(error));
}

int boot_log_skipped(const char *path, int error, const Why *why)
{
	log_warning("Skipping %s: %s.%s", path, why->text, advice_for(error));
	return error;
}

int boot_read(const char *path, BootParts parts, Boot **out)
{
	Why why;
	int r = boot_load(path, parts, out, &why);

	return r < 0 ? boot_log_unreadable(path, r, &why) : 0;
}

/* With NULL the part becomes empty. That is right for all but the summary, as they are lists. */
static void replace_part(Boot *boot, BootPart part, Boot *from)
{
	for (const Column *column = boot_layout.columns; column->key; column++) {
		char *value = (char *)boot + column->offset;

		if (column->part == part && from)
			memcpy(value, (char *)from + column->offset, column->size);
		else if (column->part == part)
			memset(value, 0, column->size);
	}

	arena_clear(&boot->arenas[part]);
	boot->parts &= ~(1U << part);
	if (from) {
		boot->arenas[part] = from->arenas[part];
		boot->parts |= 1U << part;
		from->arenas[part] = (Arena){};
	}
}

int boot_need(Boot *boot, BootParts parts)
{
	CLEANUP(boot_freep) Boot *more = NULL;
	int r;

	if (!(parts & ~boot->parts))
		return 0;

	r = boot_read(boot->path, parts, &more);
	if (!more)
		return r;
	if (more->stamp != boot->stamp)
		return log_error(-ESTALE, "%s changed while it was being read. Try again.",
				 boot->path);

	for (BootPart part = 0; part < N_PARTS; part++)
		if (parts & ~boot->parts & 1U << part)
			replace_part(boot, part, more);
	return 0;
}

void boot_forget(Boot *boot, BootParts parts)
{
	for (BootPart part = PART_OWNERS; part < N_PARTS && boot->stamp; part++)
		if (!(parts & 1U << part))
			replace_part(boot, part, NULL);
}

int record_read_fd(int fd, Record *out, Why *why)
{
	CLEANUP(input_close) Input in = {};
	uint8_t start[TAR_BLOCK];
	int n = input_open(&in, fd, why) ?: input_read(&in, start, sizeof(start), why);

	return n < 0 ? n : record_read_tar(out, WITH_ALL, reader_of(start, n), &in, why);
}

static int refuse_to_write(int error, const Why *why)
{
	return error == -ENOMEM ?
		       log_oom() :
		       log_error(error, "The record is not written, as it would not read back: %s.",
				 why->text);
}

int boot_put_file(const Boot *boot, BootParts parts, Record *record, Buffer *out)
{
	Why why;
	int r = record_pack(record, boot, parts, &why);

	if (r < 0)
		return refuse_to_write(r, &why);

	record_put_tar(record, out);
	return out->error ? log_oom() : 0;
}

static int put_json_file(Boot *boot, Record *record, Buffer *out)
{
	Why why;
	int r = record_pack(record, boot, WITH_OWNERS, &why) ?:
			record_unpack(record, boot, WITH_ALL & ~boot->parts, &why);

	if (r < 0)
		return refuse_to_write(r, &why);

	boot_put_json(boot, false, out);
	if (out->size > RECORD_MAX_TEXT)
		return log_error(-EFBIG,
				 "As JSON the record would hold more than %d MiB. Name a FILE%s.",
				 RECORD_MAX_TEXT >> 20, RECORD_SUFFIX);

	return out->error ? log_oom() : 0;
}

int boot_write_as(Boot *boot, Record *record, const char *path, const char *format)
{
	CLEANUP(buffer_clear) Buffer file = {};
	CLEANUP(buffer_clear) Buffer packed = {};
	int r = streq(format, "tar") ? boot_put_file(boot, boot->parts, record, &file) :
				       put_json_file(boot, record, &file);

	if (r < 0 || !streq(format, "json.gz"))
		return r < 0 ? r : file_write_output(path, &file);

	return gzip_pack(&file, &packed) < 0 ? log_oom() : file_write_output(path, &packed);
}

int boot_write(Boot *boot, Record *record, const char *path)
{
	return boot_write_as(boot, record, path, endswith(path, RECORD_SUFFIX) ? "tar" : "json.gz");
}
