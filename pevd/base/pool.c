/* SPDX-License-Identifier: GPL-2.0 */
#include "base/pool.h"

typedef struct PoolItem {
	uint64_t key; /* the string's hash, or the next free number if that is taken */
	size_t offset;
} PoolItem;

void pool_init(Pool *p)
{
	*p = (Pool){ .index = TABLE_OF(PoolItem) };
}

void pool_clear(Pool *p)
{
	buffer_clear(&p->bytes);
	table_clear(&p->index);
}

const char *pool_get(const Pool *p, uint32_t id)
{
	const PoolItem *item = table_at(&p->index, id);

	return (const char *)p->bytes.data + item->offset;
}

int pool_add(Pool *p, const char *s)
{
	size_t size = strlen(s) + 1;

	for (uint64_t key = hash_bytes(s, size);; key++) {
		uint32_t n = p->index.n;
		int id = TABLE_ADD(&p->index, PoolItem, &key);

		if (id < 0)
			return id;

		if ((uint32_t)id < n) {
			if (streq(pool_get(p, id), s))
				return id;
			continue;
		}

		((PoolItem *)table_at(&p->index, id))->offset = p->bytes.size;
		buffer_put(&p->bytes, s, size);
		if (p->bytes.error) {
			table_remove(&p->index, &key);
			return p->bytes.error;
		}
		return id;
	}
}

void pool_truncate(Pool *p, uint32_t n)
{
	while (p->index.n > n) {
		PoolItem last = *(const PoolItem *)table_at(&p->index, p->index.n - 1);

		p->bytes.size = last.offset;
		table_remove(&p->index, &last.key);
	}
}

void pool_encode(const Pool *p, Buffer *out)
{
	buffer_put_blob(out, p->bytes.data, p->bytes.size);
}

int pool_decode(Pool *p, Reader *in)
{
	Reader bytes = reader_blob(in);

	if (bytes.left > 0 && bytes.data[bytes.left - 1] != '\0')
		return -EBADMSG;

	while (bytes.left > 0) {
		const char *s = reader_take(&bytes, strlen((const char *)bytes.data) + 1);
		uint32_t expected = pool_size(p);
		int id = pool_add(p, s);

		if (id < 0)
			return id;
		if ((uint32_t)id != expected)
			return -EBADMSG;
	}

	return in->error;
}
