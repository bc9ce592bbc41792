/* SPDX-License-Identifier: GPL-2.0 */
#include "history/sums.h"

#include "base/text.h"
#include "history/columns.h"

/* Stands for all the units that a filter does not select. */
#define OTHER_UNITS "[other]"
/* A slight stack has less than one in so many samples. */
#define SLIGHT 1000

/* All of an entry but its stack. */
typedef struct SumKey {
	struct EntryKey key; /* `stack` is the HistoryDetail that is wanted of it */
	uint64_t samples; /* so far */
} SumKey;

typedef struct Cell {
	uint32_t key; /* its position plus 1, or 0 */
	uint64_t samples, weight;
} __attribute__((packed, aligned(4))) Cell;

typedef struct Amount {
	uint64_t samples, weight;
} Amount;

void sample_sums_init(SampleSums *s, Stacks *stacks, uint64_t total)
{
	*s = (SampleSums){ .stacks = stacks, .total = total, .keys = TABLE_OF(SumKey) };
}

void sample_sums_clear(SampleSums *s)
{
	table_clear(&s->keys);
	buffer_clear(&s->cells);
}

static int add_stack(Stacks *stacks, uint32_t number, HistoryDetail detail)
{
	Profile *p = stacks->profile;
	int leaf, folded;

	if (detail == HISTORY_STACKS)
		return stacks_find(stacks, number);

	leaf = detail == HISTORY_LEAVES ? stacks_find_leaf(stacks, number) : OBJECT_FOLDED;
	folded = leaf < 0 ? leaf : named_add_folded(p);
	return folded < 0 || leaf == OBJECT_FOLDED ? folded : profile_add_frame(p, folded, leaf, 0);
}

static int empty_cell(SampleSums *s, uint32_t number)
{
	Cell *cell = (Cell *)s->cells.data + number;
	const SumKey *sum = table_at(&s->keys, cell->key - 1);
	struct EntryKey key = sum->key;
	bool is_slight = s->folds_slight && key.minute > 0 && cell->samples < sum->samples / SLIGHT;
	int r = add_stack(s->stacks, number, is_slight ? HISTORY_TASKS : key.stack);

	key.stack = r;
	if (r >= 0)
		r = profile_add_entry(s->stacks->profile, &key, cell->weight, cell->samples);
	*cell = (Cell){};
	return MIN(r, 0);
}

int sample_sums_flush(SampleSums *s)
{
	int r = 0;

	for (uint32_t number = 0; number < s->cells.size / sizeof(Cell) && r == 0; number++)
		if (((const Cell *)s->cells.data)[number].key)
			r = empty_cell(s, number);

	sample_sums_clear(s);
	return r;
}

static int make_cells(SampleSums *s, uint32_t number)
{
	size_t more = (number + 1024) * sizeof(Cell) - s->cells.size;
	void *room = buffer_extend(&s->cells, more);

	if (room)
		memset(room, 0, more);
	return s->cells.error;
}

static ALWAYS_INLINE int add_to_cell(SampleSums *s, uint32_t number, uint32_t key, Amount amount)
{
	Cell *cell;

	if (amount.weight > INT64_MAX || amount.weight + amount.samples > INT64_MAX - s->total)
		return -EBADMSG;
	if (number * sizeof(Cell) >= s->cells.size && make_cells(s, number) < 0)
		return -ENOMEM;

	cell = (Cell *)s->cells.data + number;
	if (cell->key != key && cell->key && empty_cell(s, number) < 0)
		return -ENOMEM;

	((SumKey *)s->keys.items.data)[key - 1].samples += amount.samples;
	cell->key = key;
	cell->samples += amount.samples;
	cell->weight += amount.weight;
	s->total += amount.weight + amount.samples;
	return 0;
}

typedef struct Unpacker {
	ColumnReaders in;
	const SampleChoice *choice;
	SampleSums *sums;
	bool reads_rows; /* the slices do not all have one fate */
	size_t rows_left;

	/* Of the group. */
	const char *unit, *task;
	uint64_t period;
	unsigned int flags;
	struct EntryKey key; /* as in a SumKey; its event is 0 if it is left out */
	bool has_minutes;
} Unpacker;

static void unpacker_clear(Unpacker *u)
{
	column_readers_clear(&u->in);
}

/* From that column and the next. */
static ALWAYS_INLINE Amount get_amount(Unpacker *u, SampleColumn column)
{
	Amount a = { .samples = column_get(&u->in.at[column], INT64_MAX) };

	a.weight = a.samples * u->period;
	if (u->flags & SAMPLES_HAVE_WEIGHTS)
		a.weight += column_get_signed(&u->in.at[column + 1]);
	return a;
}

/* For a cell. It is 0 if the group is not wanted in that slice. */
static int key_in(Unpacker *u, SliceFate fate)
{
	struct EntryKey key = u->key;
	int position;

	if (!fate.is_wanted || key.event == 0)
		return 0;

	key.phase = fate.phase;
	key.minute = u->has_minutes ? fate.minute : 0;
	position = TABLE_ADD(&u->sums->keys, SumKey, &key);
	return position < 0 ? position : position + 1;
}

static int get_rows(Unpacker *u, uint32_t number, Amount left)
{
	size_t n = column_get_position(&u->in.at[SAMPLES_ROWS], u->rows_left) + 1;
	int r = u->in.at[SAMPLES_ROWS].error;

	u->rows_left -= MIN(n, u->rows_left);
	for (size_t slice = 0; n > 0 && r >= 0; n--, slice++) {
		Amount row = n > 1 ? get_amount(u, SAMPLES_ROW_SAMPLES) : left;

		slice += column_get(&u->in.at[SAMPLES_ROW_SLICES], HISTORY_MAX_SLICES);
		if (slice >= u->choice->n_slices || row.samples > left.samples ||
		    row.weight > left.weight)
			return -EBADMSG;

		left = (Amount){ left.samples - row.samples, left.weight - row.weight };
		r = key_in(u, u->choice->slices[slice]);
		if (r > 0)
			r = add_to_cell(u->sums, number, r, row);
	}

	return MIN(r, 0);
}

static int get_stacks(Unpacker *u)
{
	uint32_t number = STACK_ROOT, mask = u->key.stack == HISTORY_TASKS ? 0 : UINT32_MAX, step;
	int key = u->reads_rows ? 0 : key_in(u, u->choice->slices[0]), r = MIN(key, 0);

	while (r == 0 &&
	       (step = column_get(&u->in.at[SAMPLES_STACKS], STACKS_MAX_FRAMES - number))) {
		Amount sum = get_amount(u, SAMPLES_SAMPLES);

		number += step;
		if (u->reads_rows)
			r = get_rows(u, number & mask, sum);
		else if (u->rows_left-- == 0)
			r = -EBADMSG;
		else if (key > 0)
			r = add_to_cell(u->sums, number & mask, key, sum);
	}

	return r ?: number == STACK_ROOT ? -EBADMSG : column_readers_error(&u->in);
}

/* Gives the group its key, by the choice. */
static int choose(Unpacker *u, uint16_t event, bool is_total, uint16_t cpu)
{
	const Query *filter = u->choice->filter;
	Pool *strings = &u->sums->stacks->profile->strings;
	bool any_cpu = filter && filter->cpu < 0;
	bool is_unit, is_selected;
	int unit, task;

	u->key = (struct EntryKey){};
	if (event == 0 || (is_total && any_cpu))
		return 0;

	is_unit = !filter || query_matches_unit(filter, u->unit);
	is_selected = is_unit && (!filter || any_cpu || filter->cpu == cpu);
	unit = pool_add(strings, is_unit || streq(u->unit, pool_get(strings, STRING_FOLDED)) ?
					 u->unit :
					 OTHER_UNITS);
	task = is_selected ? pool_add(strings, u->task) : STRING_FOLDED;
	if (unit < 0 || task < 0)
		return -ENOMEM;

	u->key = (struct EntryKey){
		.stack = is_selected ? u->choice->detail : HISTORY_TASKS,
		.task = task,
		.unit = unit,
		.event = is_total ? event_cpu_total(event) : event,
		.cpu = any_cpu ? CPU_FOLDED : cpu,
	};
	u->has_minutes = is_selected;
	return 0;
}

static int get_group(Unpacker *u)
{
	Reader *groups = &u->in.at[SAMPLES_GROUPS];
	uint32_t event = column_get_position(groups, u->choice->n_events);
	uint16_t cpu;

	u->flags = column_get(groups, SAMPLES_ARE_CPU_TOTALS | SAMPLES_HAVE_WEIGHTS);
	cpu = column_get(groups, UINT16_MAX) - 1;
	u->period = column_get(groups, INT64_MAX);
	u->unit = column_get(groups, 1) ? column_get_text(groups) : u->unit;
	u->task = column_get(groups, 1) ? column_get_text(groups) : u->task;
	if (groups->error || strlen(u->unit) > TEXT_SIZE(NAME_MAX) ||
	    strlen(u->task) > TEXT_SIZE(NAME_MAX))
		return -EBADMSG;

	return choose(u, u->choice->events[event], u->flags & SAMPLES_ARE_CPU_TOTALS, cpu) ?:
		       get_stacks(u);
}

int sample_sums_add(SampleSums *s, Reader part, const SampleChoice *choice)
{
	CLEANUP(unpacker_clear)
	Unpacker u = {
		.choice = choice, .sums = s, .rows_left = SAMPLES_MAX_ROWS, .unit = "", .task = ""
	};
	const SliceFate *first = choice->slices;
	int r = part.left > 0 ? columns_unpack(part, &u.in) : 0;

	for (const SliceFate *fate = first; fate < first + choice->n_slices; fate++)
		u.reads_rows |= fate->is_wanted != first->is_wanted ||
				fate->phase != first->phase || fate->minute != first->minute;

	while (r == 0 && u.in.at[SAMPLES_GROUPS].left > 0)
		r = get_group(&u);
	return r;
}
