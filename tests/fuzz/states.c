/* SPDX-License-Identifier: GPL-2.0 */
#include "states.h"

#include <fcntl.h>

#include "base/file.h"
#include "collect/checkpoint.h"
#include "kernel/decoder.h"
#include "model/ranking.h"

/* That of module_load, with one more field of each other kind. */
static const char format[] = "name: module_load\nID: 1\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			     "\n"
			     "\tfield:short number;\toffset:2;\tsize:2;\tsigned:1;\n"
			     "\tfield:char comm[4];\toffset:4;\tsize:4;\tsigned:0;\n"
			     "\tfield:__u8 taints[4];\toffset:8;\tsize:4;\tsigned:0;\n"
			     "\tfield:__data_loc char[] name;\toffset:12;\tsize:4;\tsigned:0;\n"
			     "\n"
			     "print fmt: \"%d\", REC->number\n";

State *fuzz_state_new(void)
{
	static Buffer events;
	State *state = NULL;

	if (events.size == 0) {
		PmuEvent everything = { .name = "everything", .sample_type = UINT64_MAX };

		require(file_read(AT_FDCWD, "events.bin", &events) == 0);
		everything.id = events.size / sizeof(PmuEvent) + 1;
		buffer_put(&events, &everything, sizeof(everything));
	}

	require(state_new((PmuEvent *)events.data, events.size / sizeof(PmuEvent), N_CPUS,
			  &state) == 0);
	return state;
}

static void require_round_trip(const State *state)
{
	CLEANUP(buffer_clear) Buffer first = {};
	CLEANUP(buffer_clear) Buffer second = {};
	CLEANUP(state_freep) State *copy = fuzz_state_new();
	Reader in;

	state_encode(state, &first);
	in = reader_of(first.data, first.size);
	require(state_decode(copy, &in, CHECKPOINT_VERSION) == 0 && in.left == 0);
	state_encode(copy, &second);
	require_same(&first, &second);
}

static int check_field(const Field *field, void *userdata)
{
	if (field->kind == FIELD_TEXT)
		require_text(field->text);
	return 0;
}

/* A hit that is counted but not there would be owed to the journal for ever. */
static void require_whole(const RareLog *log)
{
	static Decoder *decoder;
	uint64_t next = log->first;
	RareHit hit;

	require(decoder || decoder_new(format, &decoder) == 0);
	for (Reader walk = rare_log_walk(log); walk.left > 0; next++) {
		require(rare_log_next(&walk, &hit) && hit.sequence == next);
		require(decoder_walk(decoder, hit.raw.data, hit.raw.left, check_field, NULL) == 0);
	}
	require(next == log->end);
}

static void require_ranked(const Profile *p, RankBy by)
{
	CLEANUP(ranking_clear) Ranking ranking = {};
	Query query = query_of_event(p->entries.n > 0 ? profile_entry(p, 0).key.event : 0);
	uint64_t weight = 0;

	ranking_init(&ranking);
	require(ranking_add_profile(&ranking, p, &query, by) == 0);
	ranking_sort(&ranking);

	for (uint32_t i = 0; i < ranking_size(&ranking); i++) {
		require_text(ranking_name(&ranking, i));
		weight += ranking_weight(&ranking, i);
	}
	for (uint32_t i = 0; i < p->entries.n; i++)
		if (profile_entry(p, i).key.event == query.event)
			weight -= profile_entry(p, i).weight;
	require(weight == 0);
}

/* It changes if weight or samples are lost, or move to another event or phase. CPUs' totals are copies. */
static uint64_t fingerprint(const Profile *p)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < p->entries.n; i++) {
		Entry entry = profile_entry(p, i);
		uint64_t place = (uint64_t)entry.key.event << 8 | entry.key.phase;

		if (!event_is_cpu_total(entry.key.event))
			sum += (2 * place + 1) * (entry.weight + entry.samples * UINT32_MAX);
	}

	return sum;
}

void require_sound(State *state)
{
	uint64_t before = fingerprint(state->profile);

	for (uint32_t i = 0; i < state->n_tallies; i++)
		require_whole(&state->tallies[i].log);
	for (RankBy by = RANK_BY_TASK; by <= RANK_BY_ADDRESS; by++)
		require_ranked(state->profile, by);
	for (uint32_t i = 0; i < timeline_n_initcalls(&state->timeline); i++) {
		const Initcall *call = timeline_initcall(&state->timeline, i);

		require(call->state != INITCALL_RETURNED || call->end >= call->start);
	}
	require_round_trip(state);

	state->limits = (FoldLimits){ { 2, 16 }, { 2, 16 }, { 1, 8 }, 2, { 0, 0 } };
	require(state_trim(state, 70 * NSEC_PER_MINUTE) == 0);
	require(fingerprint(state->profile) == before);
	require_round_trip(state);
}
