/* SPDX-License-Identifier: GPL-2.0 */
#include "model/ranking.h"

#include <inttypes.h>

#include "base/text.h"

int rank_by_parse(const char *name, RankBy *out)
{
	static const char *const names[] = {
		[RANK_BY_SYMBOL] = "symbol", [RANK_BY_OBJECT] = "object",   [RANK_BY_TASK] = "task",
		[RANK_BY_UNIT] = "unit",     [RANK_BY_ADDRESS] = "address",
	};

	for (RankBy by = 0; by < ELEMENTSOF(names); by++)
		if (streq(name, names[by])) {
			*out = by;
			return 0;
		}

	return -EINVAL;
}

void ranking_init(Ranking *r)
{
	pool_init(&r->names);
	r->rows = TABLE_OF(RankingRow);
}

void ranking_clear(Ranking *r)
{
	pool_clear(&r->names);
	table_clear(&r->rows);
}

static int add_weight(Table *rows, uint64_t key, uint64_t weight)
{
	int position = table_add(rows, &key);

	if (position < 0)
		return position;

	((RankingRow *)table_at(rows, position))->weight += weight;
	return 0;
}

int ranking_add(Ranking *r, const char *name, uint64_t weight)
{
	CLEANUP(freep) char *text = text_escape(name);
	int id = text ? pool_add(&r->names, text) : -ENOMEM;

	return id < 0 ? id : add_weight(&r->rows, id, weight);
}

/* No data lies at the last address, which leaves it free to stand for the folded ones. */
#define ADDRESS_FOLDED UINT64_MAX

static uint64_t key_of(const Profile *p, const Entry *entry, RankBy by)
{
	if (by == RANK_BY_TASK)
		return entry->key.task;
	if (by == RANK_BY_UNIT)
		return entry->key.unit;
	if (profile_stack_is_folded(p, entry->key.stack))
		return ADDRESS_FOLDED;
	return entry->key.address;
}

int ranking_add_profile(Ranking *r, const Profile *p, const Query *q, RankBy by)
{
	CLEANUP(table_clear) Table sums = TABLE_OF(RankingRow);
	int error = 0;

	for (uint32_t i = 0; i < p->entries.n && error == 0; i++) {
		Entry entry = profile_entry(p, i);

		if (query_matches(q, p, &entry))
			error = add_weight(&sums, key_of(p, &entry, by), entry.weight);
	}

	for (uint32_t i = 0; i < sums.n && error == 0; i++) {
		const RankingRow *sum = table_at(&sums, i);
		char address[sizeof("0x") + 16];
		const char *name = address;

		if (by != RANK_BY_ADDRESS)
			name = profile_string(p, sum->key);
		else if (sum->key == ADDRESS_FOLDED)
			name = profile_string(p, STRING_FOLDED);
		else
			snprintf(address, sizeof(address), "0x%" PRIx64, sum->key);

		error = ranking_add(r, name, sum->weight);
	}

	return error;
}

int ranking_add_tasks(Ranking *r, const Profile *p, uint16_t event)
{
	int error = 0;

	for (uint32_t i = 0; i < p->task_weights.n && error == 0; i++) {
		const TaskWeight *task = table_at(&p->task_weights, i);

		if (task->key.event == event)
			error = ranking_add(r, profile_string(p, task->key.task), task->weight);
	}

	return error;
}

static int compare_rows(const void *left, const void *right, void *names)
{
	const RankingRow *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?:
		       strcmp(pool_get(names, a->key), pool_get(names, b->key));
}

void ranking_sort(Ranking *r)
{
	if (r->rows.n > 0)
		qsort_r(r->rows.items.data, r->rows.n, sizeof(RankingRow), compare_rows, &r->names);
}

const char *ranking_name(const Ranking *r, uint32_t position)
{
	return pool_get(&r->names, ((const RankingRow *)table_at(&r->rows, position))->key);
}

uint64_t ranking_weight(const Ranking *r, uint32_t position)
{
	return ((const RankingRow *)table_at(&r->rows, position))->weight;
}

void ranking_encode(const Ranking *r, Buffer *out)
{
	for (uint32_t i = 0; i < ranking_size(r); i++) {
		buffer_put_string(out, ranking_name(r, i));
		buffer_put_u64(out, ranking_weight(r, i));
	}
}

int ranking_decode(Ranking *r, Reader *in)
{
	while (in->left > 0) {
		const char *name = reader_string(in);
		uint64_t weight = reader_u64(in);
		int error = in->error ?: ranking_add(r, name, weight);

		if (error < 0)
			return error;
	}

	return 0;
}
