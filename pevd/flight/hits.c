/* SPDX-License-Identifier: GPL-2.0 */
#include "flight/hits.h"

#include <inttypes.h>
#include <regex.h>

#include "kernel/decoder.h"

/* Fields can overlap, so a small record can stand for much text. Older hits are left out. */
#define MAX_TEXT_SIZE (16 << 20)
/* Of the common field with the thread's ID. */
#define TID_OFFSET 4

/* Only what a kernel writes is passed on to libtraceevent, which is not made for anything else. */
#define NAME "[A-Za-z_][A-Za-z_0-9]*"
#define FIELD                                                                        \
	"\tfield:" NAME "( " NAME ")*( ?\\*)*(\\[\\])? " NAME "(\\[[0-9]{1,4}\\])?;" \
	"\toffset:[0-9]{1,4};\tsize:[0-9]{1,4};\tsigned:[01];\n"
#define FORMAT                                                                                  \
	"name: hit\nID: 1\nformat:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n" \
	"%s\nprint fmt: \"\"\n"

typedef struct Decoding {
	Decoder *decoders[FLIGHT_MAX_EVENT_ID + 1];
	Arena *arena;
	BootHit *hit;
	size_t text_size;
} Decoding;

static void decoding_clear(Decoding *d)
{
	for (size_t i = 0; i < ELEMENTSOF(d->decoders); i++)
		decoder_free(d->decoders[i]);
}

/* An event that gets none has its hits in hex. */
static void make_decoders(Decoding *d, const Flight *f)
{
	regex_t fields;

	if (regcomp(&fields, "^(" FIELD ")+$", REG_EXTENDED | REG_NOSUB) != 0) {
		d->arena->error = -ENOMEM;
		return;
	}

	FOR_EACH(event, f->events)
		if (event->is.id > 0 && regexec(&fields, event->fields, 0, NULL, 0) == 0)
			(void)decoder_new(arena_printf(d->arena, FORMAT, event->fields),
					  &d->decoders[event->is.id]);
	regfree(&fields);
}

static int add_field(const Field *from, void *userdata)
{
	Decoding *d = userdata;
	BootField field = { arena_copy(d->arena, from->name), { NULL, from->kind != FIELD_TEXT } };

	if (boot_hit_field(d->hit, from->name))
		return 0;

	field.value.text =
		from->kind == FIELD_TEXT ?
			arena_copy(d->arena, from->text) :
			arena_printf(d->arena, from->kind == FIELD_SIGNED ? "%" PRId64 : "%" PRIu64,
				     from->number);
	list_add(d->arena, &d->hit->fields, field);
	d->text_size += sizeof(field) + strlen(field.name) + strlen(field.value.text);
	return d->arena->error;
}

/* A built-in initcall gets its `symbol`, as in any record. */
static void decode(Decoding *d, FlightSymbols *symbols, const FlightRecord *record, FlightHit *hit)
{
	Reader raw = flight_rest(record, 0);
	const char *symbol;
	int r;

	d->hit = &hit->is;
	memcpy(&hit->tid, raw.data + TID_OFFSET, sizeof(hit->tid));
	r = decoder_walk(d->decoders[record->detail], raw.data, raw.left, add_field, d);

	symbol = flight_symbol(symbols, flight_hit_number(&hit->is, "func"));
	if (r == 0 && symbol)
		r = add_field(&(Field){ "symbol", FIELD_TEXT, 0, arena_escape(d->arena, symbol) },
			      d);
	d->arena->error = d->arena->error ?: r;
}

FlightHits flight_hits_read(const Flight *f, FlightSymbols *symbols, Arena *arena)
{
	FlightHits hits = { .since = flight_reach(f, &f->rare), .is_whole = f->rare.is_whole };
	CLEANUP(decoding_clear) Decoding d = { .arena = arena };
	size_t n = f->rare.records.n;
	FlightHit *room = arena_reserve(arena, NULL, n + 1, sizeof(*room));

	make_decoders(&d, f);
	for (size_t i = n; !arena->error && i-- > 0;) {
		const FlightRecord *record = f->rare.records.items[i];
		const FlightEvent *event = f->by_id[record->detail];

		if (d.text_size > MAX_TEXT_SIZE) {
			hits.since = record->time;
			hits.is_whole = false;
			break;
		}
		if (!event)
			continue;

		hits.list.items = room + n - ++hits.list.n;
		*hits.list.items = (FlightHit){
			.is = { arena_escape(arena, event->is.name), (int64_t)record->time,
				.cpu = record->cpu },
			.event = event,
			.is_before_damage = i < f->rare.first_after_damage,
		};
		decode(&d, symbols, record, hits.list.items);
	}

	return hits;
}

BootHit flight_hit_copy(const FlightHit *hit, int64_t offset, Arena *arena)
{
	BootHit copy = { arena_copy(arena, hit->is.name), hit->is.time - offset,
			 .cpu = hit->is.cpu };

	copy.fields.items = arena_reserve(arena, NULL, hit->is.fields.n, sizeof(BootField));
	FOR_EACH(field, hit->is.fields)
		list_add(arena, &copy.fields,
			 { arena_copy(arena, field->name),
			   { arena_copy(arena, field->value.text), field->value.is_number } });
	return copy;
}

uint64_t flight_hit_number(const BootHit *hit, const char *name)
{
	const BootField *field = boot_hit_field(hit, name);

	return field && field->value.is_number ? strtoull(field->value.text, NULL, 10) : 0;
}
