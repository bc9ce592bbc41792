/* SPDX-License-Identifier: GPL-2.0 */
#include "record/live.h"

#include <stddef.h>

#include "base/log.h"

/* Reads one value. `key` is the name that it has in its dictionary, and `at` is as in a Key. */
typedef int ValueReader(sd_bus_message *m, Snapshot *s, const char *key, size_t at);

typedef struct Key {
	const char *name;
	const char *type;
	ValueReader *read; /* for the value or, if that is a dictionary, for each of its values */
	size_t at; /* an offset, in what `read` fills in */
} Key;

static Arena *arena_of(const Snapshot *s)
{
	return &s->boot->arenas[PART_SUMMARY];
}

static int read_number(sd_bus_message *m, void *to, size_t at)
{
	uint64_t number;
	int r = sd_bus_message_read_basic(m, SD_BUS_TYPE_UINT64, &number);

	if (r > 0 && to)
		*(int64_t *)((char *)to + at) = (int64_t)MIN(number, (uint64_t)INT64_MAX - 1);
	return r;
}

static int read_text(sd_bus_message *m, Snapshot *s, void *to, size_t at)
{
	const char *text;
	int r = sd_bus_message_read_basic(m, SD_BUS_TYPE_STRING, &text);

	if (r > 0 && to)
		*(const char **)((char *)to + at) = arena_copy(arena_of(s), text);
	return r;
}

static int read_counts(sd_bus_message *m, Arena *arena, Numbers *out)
{
	const void *counts;
	size_t size;
	int r = sd_bus_message_read_array(m, SD_BUS_TYPE_UINT64, &counts, &size);

	if (r < 0 || !out)
		return r;

	*out = (Numbers){ arena_reserve(arena, NULL, size, 1), size / sizeof(int64_t) };
	if (!out->items)
		return -ENOMEM;

	memcpy(out->items, counts, size);
	return 0;
}

static int read_dictionary(sd_bus_message *m, const char *type, ValueReader *read, Snapshot *s,
			   size_t at)
{
	char entry[32];
	const char *key;
	int r = sd_bus_message_enter_container(m, SD_BUS_TYPE_ARRAY, type + 1);

	snprintf(entry, sizeof(entry), "%.*s", (int)strlen(type) - 3, type + 2);
	while (r >= 0 &&
	       (r = sd_bus_message_enter_container(m, SD_BUS_TYPE_DICT_ENTRY, entry)) > 0) {
		r = sd_bus_message_read_basic(m, SD_BUS_TYPE_STRING, &key);
		r = r < 0 ? r : read(m, s, key, at);
		r = r < 0 ? r : sd_bus_message_exit_container(m);
	}

	return r < 0 ? r : sd_bus_message_exit_container(m);
}

/* It is added if need be. NULL if out of memory. */
static BootEvent *event_of(Snapshot *s, const char *name)
{
	if (!boot_event(s->boot, name)) {
		list_add(arena_of(s), &s->events, { {}, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN });
		list_add(arena_of(s), &s->boot->events,
			 { arena_copy(arena_of(s), name), .since = UNKNOWN, .samples = UNKNOWN,
			   .lost = UNKNOWN, .unlisted = UNKNOWN });
	}

	return arena_of(s)->error ? NULL : (BootEvent *)boot_event(s->boot, name);
}

static LiveEvent *live_event_of(Snapshot *s, const char *name)
{
	const BootEvent *event = event_of(s, name);

	return event ? &s->events.items[event - s->boot->events.items] : NULL;
}

static int own_number(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	return read_number(m, s, at);
}

static int own_text(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	return read_text(m, s, s, at);
}

static int boot_number(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	return read_number(m, s->boot, at);
}

static int boot_text(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	return read_text(m, s, s->boot, at);
}

static int event_number(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	return read_number(m, event_of(s, key), at);
}

static int event_text(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	return read_text(m, s, event_of(s, key), at);
}

static int live_number(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	return read_number(m, live_event_of(s, key), at);
}

static int per_cpu(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	LiveEvent *event = live_event_of(s, key);

	return read_counts(m, arena_of(s), event ? &event->per_cpu : NULL);
}

static int gaps(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	BootEvent *event = event_of(s, key);
	int r = event ? sd_bus_message_enter_container(m, SD_BUS_TYPE_ARRAY, "(utt)") : -ENOMEM;
	uint64_t start, end;
	uint32_t cpu;

	if (event)
		event->gaps.items = arena_reserve(arena_of(s), NULL, 0, 0);
	while (r >= 0 && (r = sd_bus_message_read(m, "(utt)", &cpu, &start, &end)) > 0)
		list_add(arena_of(s), &event->gaps, { cpu, (int64_t)start, (int64_t)end });

	return r < 0 ? r : sd_bus_message_exit_container(m);
}

/* N_BOOT_PHASES for any other. */
static Phase boot_phase_of(const char *name)
{
	PhaseRange range;

	return phase_range_parse(name, &range) == 0 ? range.first : N_BOOT_PHASES;
}

/* `at` is the event's position. */
static int phase_share(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	uint64_t enabled, running;
	int r = sd_bus_message_read(m, "(tt)", &enabled, &running);

	if (r > 0 && boot_phase_of(key) < N_BOOT_PHASES)
		s->boot->events.items[at].shares.phases[boot_phase_of(key)] =
			(BootShare){ true, (int64_t)enabled, (int64_t)running };
	return r;
}

static int shares(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	BootEvent *event = event_of(s, key);

	if (!event)
		return -ENOMEM;

	event->shares.is_known = true;
	return read_dictionary(m, "a{s(tt)}", phase_share, s, event - s->boot->events.items);
}

static int unavailable(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	BootUnavailable item = { arena_copy(arena_of(s), key), "" };
	int r = read_text(m, s, &item.reason, 0);

	if (!boot_unavailable(s->boot, key))
		list_add(arena_of(s), &s->boot->unavailable, item);
	return r;
}

static int online_cpus(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	const uint32_t *cpus;
	size_t size;
	int r = sd_bus_message_read_array(m, SD_BUS_TYPE_UINT32, (const void **)&cpus, &size);

	for (size_t i = 0; r >= 0 && i < size / sizeof(*cpus); i++)
		list_add(arena_of(s), &s->online_cpus, cpus[i]);
	return r;
}

static int current_phase(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	const char *name = "";
	int r = sd_bus_message_read_basic(m, SD_BUS_TYPE_STRING, &name);

	s->is_collecting = true;
	s->phase = boot_phase_of(name);
	return r;
}

static int phase_end(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	Phase which = boot_phase_of(key);

	return read_number(m, which < N_BOOT_PHASES ? &s->phase_end[which] : NULL, 0);
}

static int off_cpu(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	BootOffCpu *to = &s->boot->off_cpu;

	to->is_known = true;
	return read_number(m,
			   streq(key, "since_ns") ? &to->since :
			   streq(key, "until_ns") ? &to->until :
			   streq(key, "gap_ns")	  ? &to->gap :
			   streq(key, "samples")  ? &to->samples :
			   streq(key, "lost")	  ? &to->lost :
						    NULL,
			   0);
}

static int user_stacks(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	int64_t *sum = endswith(key, "_whole") ? &s->stacks.whole :
		       endswith(key, "_cut")   ? &s->stacks.cut :
						 NULL;
	int64_t n = 0;
	int r = read_number(m, &n, 0);

	if (sum)
		*sum = MAX(*sum, 0) + n;
	return r;
}

static int cost(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	return read_number(m,
			   streq(key, "cpu_ns")		  ? &s->cost.cpu_time :
			   streq(key, "resident_bytes")	  ? &s->cost.resident :
			   streq(key, "ring_bytes")	  ? &s->cost.rings :
			   streq(key, "checkpoint_bytes") ? &s->cost.checkpoint :
							    NULL,
			   0);
}

static const Key keys[] = {
	{ "BootId", "s", boot_text, offsetof(Boot, id) },
	{ "Mode", "s", boot_text, offsetof(Boot, mode) },
	{ "Version", "s", boot_text, offsetof(Boot, pevd_version) },
	{ "TimeNs", "t", own_number, offsetof(Snapshot, time) },
	{ "PerCpu", "a{sat}", per_cpu, 0 },
	{ "SinceNs", "a{st}", event_number, offsetof(BootEvent, since) },
	{ "Units", "a{ss}", event_text, offsetof(BootEvent, unit) },
	{ "Sources", "a{ss}", event_text, offsetof(BootEvent, source) },
	{ "Definitions", "a{ss}", event_text, offsetof(BootEvent, definition) },
	{ "Samples", "a{st}", event_number, offsetof(BootEvent, samples) },
	{ "Lost", "a{st}", event_number, offsetof(BootEvent, lost) },
	{ "Unlisted", "a{st}", event_number, offsetof(BootEvent, unlisted) },
	{ "Gaps", "a{sa(utt)}", gaps, 0 },
	{ "GapCount", "a{st}", live_number, offsetof(LiveEvent, gap_count) },
	{ "GapNs", "a{st}", live_number, offsetof(LiveEvent, gap_time) },
	{ "EnabledNs", "a{st}", live_number, offsetof(LiveEvent, enabled) },
	{ "RunningNs", "a{st}", live_number, offsetof(LiveEvent, running) },
	{ "PhaseShares", "a{sa{s(tt)}}", shares, 0 },
	{ "Unavailable", "a{ss}", unavailable, 0 },
	{ "OnlineCpus", "au", online_cpus, 0 },
	{ "Phase", "s", current_phase, 0 },
	{ "PhaseEndNs", "a{st}", phase_end, 0 },
	{ "OffCpu", "a{st}", off_cpu, 0 },
	{ "UserStacks", "a{st}", user_stacks, 0 },
	{ "SideBandLost", "t", boot_number, offsetof(Boot, faults.side_band_lost) },
	{ "Malformed", "t", boot_number, offsetof(Boot, faults.malformed) },
	{ "Folded", "t", boot_number, offsetof(Boot, faults.folded) },
	{ "CallsMissed", "t", boot_number, offsetof(Boot, faults.calls_missed) },
	{ "SideBandDropped", "t", own_number, offsetof(Snapshot, side_band_dropped) },
	{ "SymbolsNotKept", "t", own_number, offsetof(Snapshot, symbols_not_kept) },
	{ "TimedFunctions", "t", own_number, offsetof(Snapshot, timed_functions) },
	{ "CheckpointError", "s", own_text, offsetof(Snapshot, checkpoint_error) },
	{ "Cost", "a{st}", cost, 0 },
};

static int read_variant(sd_bus_message *m, Snapshot *s, const char *name, size_t at)
{
	for (const Key *key = keys; key < keys + ELEMENTSOF(keys); key++) {
		int r;

		if (!streq(key->name, name))
			continue;

		r = sd_bus_message_enter_container(m, SD_BUS_TYPE_VARIANT, key->type);
		if (r >= 0 && startswith(key->type, "a{"))
			r = read_dictionary(m, key->type, key->read, s, key->at);
		else if (r >= 0)
			r = key->read(m, s, name, key->at);
		return r < 0 ? r : sd_bus_message_exit_container(m);
	}

	return sd_bus_message_skip(m, "v");
}

static int conclude(int r, int error)
{
	r = r < 0 ? r : error;
	return r < 0 ? log_error_errno(r, "Cannot read pevd's reply") : 0;
}

int live_read_snapshot(sd_bus_message *reply, Snapshot *out)
{
	int r;

	snapshot_clear(out);
	*out = (Snapshot){
		.boot = boot_new(),
		.phase_end = { UNKNOWN, UNKNOWN, UNKNOWN },
		.side_band_dropped = UNKNOWN,
		.symbols_not_kept = UNKNOWN,
		.stacks = { UNKNOWN, UNKNOWN },
		.cost = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN },
	};
	if (!out->boot)
		return log_oom();

	r = read_dictionary(reply, "a{sv}", read_variant, out, 0);
	return conclude(r, arena_of(out)->error ?: out->boot->id && out->boot->mode ? 0 : -EBADMSG);
}

/* `at` is the phase. */
static int phase_counts(sd_bus_message *m, Snapshot *s, const char *key, size_t at)
{
	BootEvent *event = (BootEvent *)boot_event(s->boot, key);

	return read_counts(m, arena_of(s), event ? &event->counts[at] : NULL);
}

int live_read_counts(sd_bus_message *reply, Boot *boot, Phase phase)
{
	return conclude(read_dictionary(reply, "a{sat}", phase_counts, &(Snapshot){ .boot = boot },
					phase),
			0);
}

int live_read_functions(sd_bus_message *reply, Arena *arena, BootFunctions *out)
{
	int r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "(stttt)");
	BootFunction f;

	*out = (BootFunctions){ arena_reserve(arena, NULL, 0, 0), 0 };
	while (r >= 0 && (r = sd_bus_message_read(reply, "(stttt)", &f.name, &f.calls, &f.total,
						  &f.self, &f.sleep)) > 0) {
		f.name = arena_copy(arena, f.name);
		list_add(arena, out, f);
	}

	return conclude(r, arena->error);
}
