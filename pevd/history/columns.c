/* SPDX-License-Identifier: GPL-2.0 */
#include "history/columns.h"

#include <zstd.h>

#include "base/text.h"

#define LEVEL 9
/* A shorter column is not worth a table of codes of its own. */
#define OWN_TABLE_SIZE 256

DEFINE_CLEANUP(ZSTD_CCtx *, ZSTD_freeCCtx)

void columns_clear(Columns *c)
{
	for (size_t i = 0; i < N_COLUMNS; i++)
		buffer_clear(&c->at[i]);
}

void column_put(Buffer *column, uint64_t number)
{
	uint8_t bytes[10];
	size_t n = 0;

	for (; number > 0x7f; number >>= 7)
		bytes[n++] = number | 0x80;
	bytes[n++] = number;
	buffer_put(column, bytes, n);
}

void column_put_signed(Buffer *column, int64_t number)
{
	column_put(column, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

void column_put_text(Buffer *column, const char *text)
{
	CLEANUP(freep) char *escaped = NULL;
	size_t length;

	if (!text_is_escaped(text))
		text = escaped = text_escape(text);
	if (!text) {
		column->error = -ENOMEM;
		return;
	}

	length = strnlen(text, COLUMN_MAX_TEXT);
	while (((uint8_t)text[length] & 0xc0) == 0x80)
		length--;
	buffer_put(column, text, length);
	buffer_put(column, "", 1);
}

static int pack(ZSTD_CCtx *context, const Buffer *from, ZSTD_EndDirective how, Buffer *out)
{
	ZSTD_inBuffer in = { from->data, from->size, 0 };
	size_t left;

	do {
		size_t size = ZSTD_compressBound(from->size) + OWN_TABLE_SIZE;
		ZSTD_outBuffer room = { buffer_extend(out, size), size, 0 };

		left = room.dst ? ZSTD_compressStream2(context, &room, &in, how) : 0;
		if (!room.dst || ZSTD_isError(left))
			return -ENOMEM;
		out->size -= size - room.pos;
	} while (how == ZSTD_e_continue ? in.pos < in.size : left > 0);

	return 0;
}

int columns_pack(const Columns *c, Buffer *out)
{
	CLEANUP(ZSTD_freeCCtxp) ZSTD_CCtx *context = ZSTD_createCCtx();
	CLEANUP(buffer_clear) Buffer sizes = {};
	size_t total = 0;
	int r = context ? 0 : -ENOMEM;

	for (size_t i = 0; i < N_COLUMNS; i++) {
		column_put(&sizes, c->at[i].size);
		total += c->at[i].size;
		r = r ?: c->at[i].error ?: sizes.error;
	}
	if (r < 0 || total + sizes.size > COLUMNS_MAX_SIZE)
		return r ?: -E2BIG;

	out->size = 0;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setPledgedSrcSize(context, total + sizes.size);
	r = pack(context, &sizes, ZSTD_e_continue, out);
	for (size_t i = 0; i < N_COLUMNS && r == 0; i++)
		r = pack(context, &c->at[i],
			 i == N_COLUMNS - 1		? ZSTD_e_end :
			 c->at[i].size > OWN_TABLE_SIZE ? ZSTD_e_flush :
							  ZSTD_e_continue,
			 out);
	return r;
}

int columns_unpack(Reader packed, ColumnReaders *out)
{
	unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.left);
	Reader all;

	*out = (ColumnReaders){};
	if (size > COLUMNS_MAX_SIZE)
		return -EBADMSG;

	out->bytes = malloc(size + 1);
	if (!out->bytes)
		return -ENOMEM;
	if (ZSTD_decompress(out->bytes, size, packed.data, packed.left) != size)
		return -EBADMSG;

	all = reader_of(out->bytes, size);
	for (size_t i = 0; i < N_COLUMNS; i++)
		out->at[i].left = column_get(&all, size);
	for (size_t i = 0; i < N_COLUMNS; i++)
		out->at[i].data = reader_take(&all, out->at[i].left);
	return all.error;
}

void column_readers_clear(ColumnReaders *c)
{
	free(c->bytes);
	*c = (ColumnReaders){};
}

int column_readers_error(const ColumnReaders *c)
{
	for (size_t i = 0; i < N_COLUMNS; i++)
		if (c->at[i].error)
			return -EBADMSG;

	return 0;
}

static void fail(Reader *column)
{
	column->error = -EBADMSG;
	column->left = 0;
}

uint64_t column_get_long(Reader *column, uint64_t most)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 64 && column->left > 0; shift += 7) {
		uint8_t byte = *column->data++;

		column->left--;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (number > most)
			break;
		if (byte < 0x80)
			return number;
	}

	fail(column);
	return 0;
}

const char *column_get_text(Reader *column)
{
	const char *text = (const char *)column->data;
	const char *end = column->left > 0 ?
				  memchr(text, '\0', MIN(column->left, COLUMN_MAX_TEXT + 1U)) :
				  NULL;

	if (end && text_is_escaped(text) && reader_take(column, end - text + 1))
		return text;

	fail(column);
	return "";
}
