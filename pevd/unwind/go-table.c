/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/go-table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
/* The linker pads the code by no more than this. */
#define MAX_PADDING 64
/* Of one function. The largest in Go's own tools have a few hundred. */
#define MAX_STEPS 65536

enum {
	FLAG_TOP_FRAME = 1 << 0,
	FLAG_SWITCHES_STACKS = 1 << 1,
};

/* The last five are offsets from its start. */
typedef struct GoHeader {
	uint32_t magic;
	uint8_t zeros[2], quantum, pointer_size;
	uint64_t n_functions, n_files, text;
	uint64_t names, units, files, steps, functions;
} GoHeader;

/* The functions begin with one of these for each, in order, and one more that has the end of the last. */
typedef struct GoEntry {
	uint32_t start, offset;
} GoEntry;

/* What an entry leads to. The flags come later. */
typedef struct GoFunction {
	uint32_t start, name, arguments, deferred, stack_steps;
} GoFunction;

static Reader from(Reader in, uint64_t offset)
{
	reader_take(&in, MIN(offset, SIZE_MAX));
	return in;
}

static GoEntry entry_at(const GoTable *table, uint64_t position)
{
	Reader in = from(table->functions, position * sizeof(GoEntry));
	GoEntry entry;

	reader_get(&in, &entry, sizeof(entry));
	return entry;
}

GoTable go_table_of(Reader bytes, uint64_t text, uint64_t text_size)
{
	Reader in = bytes;
	GoHeader header;
	GoTable table;

	reader_get(&in, &header, sizeof(header));
	table = (GoTable){
		.names = from(bytes, header.names),
		.steps = from(bytes, header.steps),
		.functions = from(bytes, header.functions),
		.n_functions = header.n_functions,
		.text = header.text ?: text,
		.quantum = header.quantum,
		.flags_offset = header.magic == MAGIC_1_18 ? 37 : 41,
	};

	if ((header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) ||
	    header.pointer_size != sizeof(uint64_t) || table.functions.error ||
	    table.n_functions >= table.functions.left / sizeof(GoEntry))
		return (GoTable){};

	/* Where the loader is left to fill it in, Go's code begins with the section only if it is all of it. */
	if (header.text == 0 && text_size - entry_at(&table, table.n_functions).start > MAX_PADDING)
		return (GoTable){};

	return table;
}

static bool find_entry(const GoTable *table, uint64_t offset, GoEntry *out)
{
	uint64_t low = 0, high = table->n_functions;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(entry_at(table, middle).start <= offset ? &low : &high) = middle;
	}

	*out = entry_at(table, low);
	return high > 0 && out->start <= offset && offset < entry_at(table, high).start;
}

static uint32_t read_varint(Reader *in)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32; shift += 7) {
		uint8_t byte;

		reader_get(in, &byte, sizeof(byte));
		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}

	return value;
}

/* Each step is a change of the size, with its sign in the lowest bit, and for how much code that holds. */
static int64_t find_frame_size(const GoTable *table, const GoFunction *function, uint64_t offset)
{
	Reader in = from(table->steps, function->stack_steps);
	uint64_t end = function->start;
	int64_t size = -1;

	for (int i = 0; i < MAX_STEPS && function->stack_steps != 0; i++) {
		uint32_t change = read_varint(&in);

		size += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
		end += (uint64_t)read_varint(&in) * table->quantum;
		if (in.error || (change == 0 && i > 0))
			break;
		if (offset < end)
			return size;
	}

	return -1;
}

static bool is_named(const GoTable *table, const GoFunction *function, const char *name)
{
	Reader in = from(table->names, function->name);
	const void *bytes = reader_take(&in, strlen(name) + 1);

	return bytes && memcmp(bytes, name, strlen(name) + 1) == 0;
}

/* On x86-64 the call has pushed the return address. On arm64 a function stores it lowest in its frame. */
static Term return_address(int64_t frame_size)
{
	if (CALL_PUSHES_ADDRESS)
		return (Term){ .offset = -8, .base = BASE_CFA, .loads = true, .target = REG_PC };
	if (frame_size > 0)
		return (Term){ .base = REG_SP, .loads = true, .target = REG_PC };

	return (Term){ .base = REG_FP + 1, .target = REG_PC };
}

bool go_table_find_rule(const GoTable *table, uint64_t address, Rule *out)
{
	uint64_t offset = address - table->text;
	GoFunction function;
	GoEntry entry;
	uint8_t flags;
	int64_t size;
	bool is_injected;
	Reader in;

	if (!find_entry(table, offset, &entry))
		return false;

	in = from(table->functions, entry.offset);
	reader_get(&in, &function, sizeof(function));
	reader_take(&in, table->flags_offset - sizeof(function));
	reader_get(&in, &flags, sizeof(flags));
	size = in.error ? -1 : find_frame_size(table, &function, offset);
	if (size < 0 || size > INT32_MAX / 2 || function.start != entry.start)
		return false;

	if (flags & FLAG_TOP_FRAME) {
		/* A signal handler is marked so too, but the thread has not begun there. */
		if (is_named(table, &function, "runtime.sigtramp"))
			return false;

		*out = (Rule){ .kind = RULE_ENTRY };
		return true;
	}

	/* A signal handler has made it look as if the interrupted code had called these. */
	is_injected = is_named(table, &function, "runtime.asyncPreempt") ||
		      is_named(table, &function, "runtime.sigpanic0") ||
		      is_named(table, &function, "runtime.sigpanic");
	if (flags & FLAG_SWITCHES_STACKS || (is_injected && !CALL_PUSHES_ADDRESS))
		return false;

	*out = (Rule){
		.kind = is_injected ? RULE_SIGNAL : RULE_CALL,
		.n_terms = 1,
		.cfa = { .offset = (int32_t)size + 8 * CALL_PUSHES_ADDRESS, .base = REG_SP },
		.terms = { return_address(size) },
	};
	return true;
}
