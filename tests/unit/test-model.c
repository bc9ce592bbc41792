// SPDX-License-Identifier: GPL-2.0
#include "model/ranking.h"
#include "model/root-device.h"
#include "records.h"

static uint64_t rise(const char *name, Phase current)
{
	const uint64_t at_end[] = { current > 0 ? 1 : 0, current > 1 ? 11 : 0,
				    current > 2 ? 111 : 0 };
	PhaseRange range = {};

	assert_ok(phase_range_parse(name, &range));
	return phase_range_rise(range, current, at_end, 1111);
}

TEST(a_phase_that_has_ended_keeps_its_count)
{
	assert_int_equal(rise("kernel", PHASE_RUNTIME), 1);
	assert_int_equal(rise("initrd", PHASE_RUNTIME), 10);
	assert_int_equal(rise("userspace", PHASE_RUNTIME), 100);
	assert_int_equal(rise("boot", PHASE_RUNTIME), 111);
	assert_int_equal(rise("runtime", PHASE_RUNTIME), 1000);
}

TEST(the_current_phase_counts_up_to_now_and_later_ones_nothing)
{
	assert_int_equal(rise("initrd", PHASE_INITRD), 1110);
	assert_int_equal(rise("boot", PHASE_INITRD), 1111);
	assert_int_equal(rise("userspace", PHASE_INITRD), 0);
	assert_int_equal(rise("runtime", PHASE_INITRD), 0);
}

/* As "name=weight ", in order. */
static void assert_ranking(const Profile *p, Query query, RankBy by, const char *expected)
{
	CLEANUP(ranking_clear) Ranking ranking = {};
	CLEANUP(buffer_clear) Buffer text = {};

	ranking_init(&ranking);
	assert_ok(ranking_add_profile(&ranking, p, &query, by));
	ranking_sort(&ranking);
	buffer_printf(&text, "%s", "");
	for (uint32_t i = 0; i < ranking_size(&ranking); i++)
		buffer_printf(&text, "%s=%ju ", ranking_name(&ranking, i),
			      (uintmax_t)ranking_weight(&ranking, i));
	assert_string_equal((const char *)text.data, expected);
}

TEST(a_ranking_is_by_weight_then_name_of_what_the_query_selects)
{
	CLEANUP(state_freep) State *state = new_state();
	Query query = query_of_event(FAULTS);

	put_hit((Hit){ FAULTS, .comm = "b", .weight = 5, .address = 0x10 });
	put_hit((Hit){ FAULTS, .comm = "a\n", .weight = 5, .address = 0x20 });
	put_hit((Hit){ FAULTS, .comm = "c", .weight = 3, .address = 0x20, .cpu = 1 });
	put_hit((Hit){ FAULTS, .comm = "c", .weight = 4, .address = 0x30,
		       .time = NSEC_PER_MINUTE });
	put_hit((Hit){ CLOCK, .comm = "other", .weight = 100 });
	apply(state);

	assert_ranking(state->profile, query, RANK_BY_TASK, "c=7 a\\x0a=5 b=5 ");
	assert_ranking(state->profile, query, RANK_BY_ADDRESS, "0x20=8 0x10=5 0x30=4 ");
	query.cpu = 1;
	assert_ranking(state->profile, query, RANK_BY_TASK, "c=3 ");
	query.cpu = -1;
	query.first_minute = 2;
	assert_ranking(state->profile, query, RANK_BY_UNIT, "[none]=4 ");
	query.unit = "a.service";
	assert_ranking(state->profile, query, RANK_BY_UNIT, "");
}

TEST(a_unit_of_any_bytes_is_selected_by_the_name_that_it_is_shown_under)
{
	CLEANUP(state_freep) State *state = new_state();
	Query query = query_of_event(CLOCK);

	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 9 }, sizeof(uint64_t), "/\xff\\x2d.service");
	put_hit((Hit){ .cgroup = 9 });
	put_hit((Hit){});
	apply(state);

	query.unit = "\\xff\\x2d.service";
	assert_ranking(state->profile, query, RANK_BY_UNIT, "\\xff\\x2d.service=1 ");
}

/* Each is near a bound of the packed form. */
static const uint64_t edges[] = { 0,
				  1,
				  UINT16_MAX,
				  UINT16_MAX + 1,
				  UINT32_MAX - 1,
				  UINT32_MAX,
				  UINT64_C(1) << 32,
				  KERNEL_TEXT,
				  UINT64_MAX };

static struct EntryKey edge_key(size_t i, uint32_t stack)
{
	return (struct EntryKey){ edges[i],	    stack, STRING_NONE,	 STRING_UNKNOWN, edges[i],
				  OFF_CPU_EVENT_ID, i,	   PHASE_INITRD, edges[i],	 1 };
}

static void assert_edges(const Profile *p)
{
	const size_t n = ELEMENTSOF(edges);

	assert_int_equal(p->entries.n, n * n);
	for (size_t i = 0; i < n * n; i++) {
		Entry entry = profile_entry(p, i);
		Frame frame = profile_frame(p, entry.key.stack);
		struct EntryKey key = edge_key(i / n, entry.key.stack);

		assert_memory_equal(&entry.key, &key, sizeof(key));
		assert_int_equal(entry.weight, edges[i / n] + 1);
		assert_int_equal(entry.samples, edges[i % n] + 1);
		assert_int_equal(frame.offset, edges[i % n]);
		assert_int_equal(frame.object, i % 2);
	}
}

TEST(values_of_any_size_are_kept_exactly_and_survive_storing_and_folding)
{
	CLEANUP(profile_freep) Profile *p = NULL;
	CLEANUP(profile_freep) Profile *loaded = NULL;
	CLEANUP(profile_freep) Profile *folded = NULL;
	CLEANUP(buffer_clear) Buffer bytes = {};
	const size_t n = ELEMENTSOF(edges);
	Reader in;

	assert_ok(profile_new(&p));
	for (size_t i = 0; i < n * n; i++) {
		struct EntryKey key =
			edge_key(i / n, profile_add_frame(p, STACK_ROOT, i % 2, edges[i % n]));

		assert_int_equal(profile_add_entry(p, &key, edges[i / n], edges[i % n]), i);
		assert_int_equal(profile_add_entry(p, &key, 1, 1), i);
	}
	assert_edges(p);

	profile_encode(p, &bytes);
	in = reader_of(bytes.data, bytes.size);
	assert_ok(profile_decode(&in, &loaded));
	assert_edges(loaded);

	assert_ok(fold_profile(p, &fold_default_limits, 1, &(SoftSpan){ .number = 1 }, &folded));
	assert_edges(folded);
}

static const FoldLimits tiny = { { 2, 8 }, { 2, 8 }, { 2, 8 }, 4, { 0, 0 } };

TEST(folding_keeps_the_most_sampled_whole_and_the_totals_of_tasks)
{
	CLEANUP(state_freep) State *state = new_state();
	Query query = query_of_event(FAULTS);

	state->limits = tiny;
	for (uint64_t i = 0; i < 100; i++)
		put_hit((Hit){ FAULTS, .comm = i % 4 ? "a" : "b",
			       .address = i < 10 ? 1 :
					  i < 15 ? 2 :
						   i });
	for (int i = 0; i < 50; i++)
		put_hit((Hit){ FAULTS, .comm = "a", .address = 2 });
	apply(state);

	assert_ranking(state->profile, query, RANK_BY_TASK, "a=125 b=25 ");
	assert_ranking(state->profile, query, RANK_BY_ADDRESS, "[folded]=89 0x2=54 0x1=7 ");
}

TEST(one_long_sleep_keeps_its_stack_before_several_short_ones)
{
	CLEANUP(profile_freep) Profile *p = NULL;
	CLEANUP(profile_freep) Profile *folded = NULL;
	struct EntryKey key = { .event = OFF_CPU_EVENT_ID, .phase = PHASE_INITRD };
	uint64_t kept = 0;

	assert_ok(profile_new(&p));
	for (uint64_t i = 0; i <= 10; i++) {
		key.stack = profile_add_frame(p, STACK_ROOT, OBJECT_KERNEL, i);
		assert_true(profile_add_entry(p, &key, i < 10 ? 3 : NSEC_PER_SEC, i < 10 ? 3 : 1) >=
			    0);
	}
	assert_ok(fold_profile(p, &tiny, 1, &(SoftSpan){}, &folded));

	for (uint32_t i = 0; i < folded->entries.n; i++)
		if (!profile_stack_is_folded(folded, profile_entry(folded, i).key.stack))
			kept += profile_entry(folded, i).weight;
	assert_int_equal(kept, NSEC_PER_SEC + 3);
}

TEST(runtime_takes_neither_stacks_nor_tasks_from_the_boot)
{
	CLEANUP(state_freep) State *state = new_state();
	Query query = query_of_event(FAULTS);

	state->limits = tiny;
	status.phase_end[PHASE_KERNEL] = 100;
	for (uint64_t i = 0; i < 7; i++)
		put_hit((Hit){ FAULTS, .comm = "init", .address = i < 3 ? 1 : i < 5 ? 2 : i });
	for (uint64_t i = 0; i < 1000; i++)
		put_hit((Hit){ FAULTS, .comm = (char[]){ 'a' + i % 20, 0 }, .time = 100 });
	apply(state);

	query.phases = (PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE };
	assert_ranking(state->profile, query, RANK_BY_ADDRESS, "0x1=3 0x2=2 [folded]=2 ");
	assert_ranking(state->profile, query, RANK_BY_TASK, "init=7 ");
}

TEST(folding_keeps_the_minutes_of_the_last_hour_only)
{
	CLEANUP(state_freep) State *state = new_state();
	Query query = query_of_event(CLOCK);

	state->limits = tiny;
	status.time = status.boottime = 100 * NSEC_PER_MINUTE;
	put_hit((Hit){ .time = 40 * NSEC_PER_MINUTE - 1, .weight = 1 });
	put_hit((Hit){ .time = 40 * NSEC_PER_MINUTE, .weight = 2 });
	apply(state);

	assert_ranking(state->profile, query, RANK_BY_UNIT, "[none]=3 ");
	query.first_minute = 1;
	assert_ranking(state->profile, query, RANK_BY_UNIT, "[none]=2 ");
}

TEST(mappings_and_units_keep_their_names_through_a_fold)
{
	CLEANUP(state_freep) State *state = new_state();

	state->limits.full.frames = 0;
	put_exec(1, "/gone", 0x1000);
	put_exec(1, "/stays", 0x1000);
	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 9 }, sizeof(uint64_t), "/a.service");
	apply(state);
	put_hit((Hit){ .pid = 1, .ip = 0x1010, .cgroup = 9 });
	apply(state);

	assert_int_equal(state->profile->objects.n, N_FIXED_OBJECTS + 1);
	assert_string_equal(stack_text(state->profile, last_entry(state)), "/stays+0x10");
	assert_ranking(state->profile, query_of_event(CLOCK), RANK_BY_UNIT, "a.service=1 ");
}

TEST(the_root_device_is_the_link_that_udev_makes_for_the_last_root_parameter)
{
	static const char *const cases[][2] = {
		{ "ro root=/dev/sda2 quiet", "/dev/sda2" },
		{ "root=/dev/sda2 root=UUID=0a-1b", "/dev/disk/by-uuid/0a-1b" },
		{ "root=PARTUUID=0a1b-02", "/dev/disk/by-partuuid/0a1b-02" },
		{ "root=\"LABEL=my disk\" ro", "/dev/disk/by-label/my\\x20disk" },
		{ "\"root=PARTLABEL=a/b\"", "/dev/disk/by-partlabel/a\\x2fb" },
		{ "root=LABEL=my\\x20disk", "/dev/disk/by-label/my\\x20disk" },
		{ "root=block:/dev/md0", "/dev/md0" },
		{ "nfsroot=/dev/x x=\"a root=/dev/y\"", NULL },
		{ "root=/dev/sda2 root=/dev/nfs", NULL },
		{ "root=ZFS=pool/root", NULL },
		{ "root=PARTUUID=0a1b-02/PARTNROFF=1", NULL },
		{ "root=LABEL= ", NULL },
		{ "", NULL },
	};
	char path[PATH_MAX], longest[2 * PATH_MAX] = "root=PARTLABEL=";

	for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
		assert_int_equal(root_device_path(cases[i][0], path), cases[i][1] != NULL);
		if (cases[i][1])
			assert_string_equal(path, cases[i][1]);
	}

	memset(longest + strlen(longest), '%', PATH_MAX);
	assert_true(root_device_path(longest, path));
}
