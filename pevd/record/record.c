/* SPDX-License-Identifier: GPL-2.0 */
#include "record/record.h"

#include <zstd.h>

#include "record/tables.h"
#include "record/validate.h"

/*
 * Every check reads the summaries and the owners of the whole history, and unpacking them would be
 * much of its work. So they have zstd's frame and checksum, and next to no compression.
 */
#define QUICK_LEVEL (-1000)
#define BULK_LEVEL 1

DEFINE_CLEANUP(ZSTD_CCtx *, ZSTD_freeCCtx)

void record_clear(Record *record)
{
	for (BootPart part = 0; part < N_PARTS; part++)
		buffer_clear(&record->parts[part]);
	buffer_clear(&record->original);
}

static int compress_part(ZSTD_CCtx *context, Record *record, BootPart part, const Buffer *text)
{
	size_t size = ZSTD_compressBound(text->size);
	Buffer *out = &record->parts[part];

	out->size = 0;
	if (!buffer_extend(out, size))
		return -ENOMEM;

	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel,
			       part <= PART_OWNERS && !record->is_tight ? QUICK_LEVEL : BULK_LEVEL);
	size = ZSTD_compress2(context, out->data, size, text->data, text->size);
	out->size = ZSTD_isError(size) ? 0 : size;
	return ZSTD_isError(size) ? -ENOMEM : 0;
}

static int refuse_size(BootPart part, Why *why)
{
	return why_set(why, -EFBIG, "its part %s holds more than %d MiB", part_names[part],
		       RECORD_MAX_TEXT >> 20);
}

int record_pack(Record *record, const Boot *boot, BootParts parts, Why *why)
{
	CLEANUP(ZSTD_freeCCtxp) ZSTD_CCtx *context = ZSTD_createCCtx();
	CLEANUP(boot_freep) Boot *again = boot_new();
	CLEANUP(buffer_clear) Buffer text = {};
	int r = context && again && !boot_error(boot) ? boot_validate(boot, parts, why) :
							why_set_errno(why, -ENOMEM);

	for (BootPart part = 0; part < N_PARTS && r == 0; part++) {
		if (!(parts & 1 << part))
			continue;

		text.size = record->parts[part].size = 0;
		tables_write(boot, part, &text);
		if (text.size > RECORD_MAX_TEXT)
			r = refuse_size(part, why);
		else if (text.error ||
			 (text.size > 0 && compress_part(context, record, part, &text)))
			r = why_set_errno(why, -ENOMEM);
	}

	/* Or else records that nothing reads would push the good ones out of the history. */
	record->time = or_zero(boot_date(boot)) / (int64_t)NSEC_PER_SEC;
	return r ?: record_unpack(record, again, parts & WITH_OWNERS, why);
}

static int unpack_part(const Buffer *packed, Boot *boot, BootPart part, Why *why)
{
	/* Setting one up takes longer than unpacking a summary. */
	static ZSTD_DCtx *context;
	unsigned long long size = ZSTD_getFrameContentSize(packed->data, packed->size);
	char *text;

	if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
		return why_set(why, -EBADMSG, "its part %s is damaged", part_names[part]);
	if (size > RECORD_MAX_TEXT)
		return refuse_size(part, why);

	context = context ?: ZSTD_createDCtx();
	text = arena_reserve(&boot->arenas[part], NULL, size + TABLES_PADDING, 1);
	if (!context || !text)
		return why_set_errno(why, -ENOMEM);
	if (ZSTD_decompressDCtx(context, text, size, packed->data, packed->size) != size)
		return why_set(why, -EBADMSG, "its part %s is damaged", part_names[part]);

	memset(text + size, 0, TABLES_PADDING);
	return tables_read(boot, part, text, size, why);
}

int record_unpack(const Record *record, Boot *boot, BootParts parts, Why *why)
{
	for (BootPart part = 0; part < N_PARTS; part++) {
		int r = 0;

		if (!(parts & 1 << part))
			continue;

		if (record->parts[part].size > 0)
			r = unpack_part(&record->parts[part], boot, part, why);
		else if (part == PART_SUMMARY)
			r = why_set(why, -EBADMSG, "it is not a boot record");
		else if (record->missing & 1U << part && part < PART_JOBS)
			r = why_set(why, -EBADMSG, "its part %s is missing", part_names[part]);
		if (r < 0)
			return r;
	}

	boot->parts |= parts;
	return boot_validate(boot, parts, why);
}
