// SPDX-License-Identifier: GPL-2.0
/* Walks of this program's own stacks. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>

#include "asking.h"
#include "subjects.h"

static void do_nothing(void)
{
}

static void assert_all_whole(void)
{
	CLEANUP(asking_freep) Asking *a = asking_new();

	assert_true(n_shots > 0);
	for (size_t i = 0; i < n_shots; i++)
		assert_whole(asking_unwind(a, i % 2 ? COPIES_SAMPLER : COPIES_KERNEL, &shots[i]),
			     &shots[i]);
}

static size_t count_shots_in(uint64_t base)
{
	size_t n = 0;
	Dl_info file;

	for (size_t i = 0; i < n_shots; i++)
		n += dladdr((void *)shots[i].registers.rip, &file) &&
		     (uintptr_t)file.dli_fbase == base;

	return n;
}

TEST(a_stack_is_whole_at_each_instruction_of_frames_of_all_shapes)
{
	shots_by_stepping(subject_frames);
	assert_true(n_shots > 80);
	assert_all_whole();
}

TEST(a_stack_is_whole_at_each_instruction_of_the_plt_the_loader_libc_and_the_vdso)
{
	shots_by_stepping(subject_libraries);
	assert_true(count_shots_in(getauxval(AT_BASE)) > 0);
	assert_true(count_shots_in(getauxval(AT_SYSINFO_EHDR)) > 0);
	assert_all_whole();
}

TEST(a_stack_is_whole_wherever_a_timer_interrupts)
{
	shots_by_timer(subject_libraries, 500);
	assert_all_whole();
}

static void *step_in_thread(void *unused)
{
	shots_by_stepping(subject_frames);
	return NULL;
}

TEST(a_thread_s_stack_ends_where_the_thread_began)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, step_in_thread, NULL), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_all_whole();
}

static void handle_second(int signal)
{
	shots_by_stepping(subject_frames);
}

static void raise_second(void)
{
	raise(SIGUSR2);
}

static void handle_first(int signal)
{
	subject_frame_pointer(raise_second);
}

TEST(a_stack_is_whole_through_two_signal_handlers)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle_first }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handle_second }, NULL);
	raise(SIGUSR1);
	assert_all_whole();
}

static void move_stack(void)
{
	subject_plain(subject_moved_stack);
}

TEST(a_table_may_say_where_the_callers_stack_pointer_is)
{
	shots_by_stepping(move_stack);
	assert_all_whole();
}

static void recurse(void)
{
	subject_recurse(UNWIND_MAX_CALLERS, shoot);
}

TEST(a_stack_that_is_too_deep_keeps_its_innermost_callers)
{
	CLEANUP(asking_freep) Asking *a = asking_new();

	shots_on_request(recurse);
	assert_cut(asking_unwind(a, COPIES_SAMPLER, shots), shots, UNWIND_MAX_CALLERS);
}

TEST(a_copy_that_runs_out_gives_the_callers_that_it_holds)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	size_t size, n = 0;

	shots_on_request(shoot);
	size = shots->size;
	for (shots->size = 0; n < shots->n_callers; shots->size += sizeof(uint64_t)) {
		const Unwound *unwound = asking_unwind(a, COPIES_SAMPLER, shots);

		/* One more comes only with the word that is its return address. */
		assert_true(shots->size <= size);
		if (unwound->result.n_callers > n)
			assert_int_equal(shots->bytes[shots->size / sizeof(uint64_t) - 1],
					 shots->callers[n++]);
		if (n < shots->n_callers)
			assert_cut(unwound, shots, n);
		else
			assert_whole(unwound, shots);
	}
}

static void bare_below_frame_pointer(void)
{
	subject_bare(do_nothing);
}

static void bare_frame_pointer(void)
{
	subject_bare_frame_pointer(do_nothing);
}

static void wrong_table(void)
{
	subject_wrong_table(do_nothing);
}

static bool is_within(uint64_t address, Subject *function)
{
	return address - (uintptr_t)function < 16;
}

/* The frame pointer is that of the caller, whom following it would pass over. */
TEST(code_without_table_or_frame_pointer_ends_the_stack)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	size_t n_cut = 0;

	shots_by_stepping(bare_below_frame_pointer);
	for (const Shot *shot = shots; shot < shots + n_shots; shot++) {
		const Unwound *unwound = asking_unwind(a, COPIES_SAMPLER, shot);

		if (is_within(shot->registers.rip, subject_bare))
			assert_cut(unwound, shot, 0);
		else if (is_within(shot->callers[0], subject_bare))
			assert_cut(unwound, shot, 1);
		else
			assert_whole(unwound, shot);
		n_cut += !unwound->result.is_whole;
	}

	assert_true(n_cut > 4);
}

TEST(code_without_a_table_is_crossed_by_its_frame_pointer_while_that_is_set)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	size_t n_cut = 0;

	shots_by_stepping(bare_frame_pointer);
	for (const Shot *shot = shots; shot < shots + n_shots; shot++) {
		const Unwound *unwound = asking_unwind(a, COPIES_SAMPLER, shot);

		if (unwound->result.is_whole)
			assert_whole(unwound, shot);
		else
			assert_cut(unwound, shot, 0);
		n_cut += !unwound->result.is_whole;
	}

	/* At the push, the mov and the ret. */
	assert_int_equal(n_cut, 3);
}

static Shot *shot_below(Subject *function)
{
	for (Shot *shot = shots; shot < shots + n_shots; shot++)
		if (shot->registers.rip == (uintptr_t)do_nothing &&
		    shot->callers[0] - (uintptr_t)function < 32)
			return shot;

	abort();
}

TEST(callers_beyond_a_guess_are_kept_only_if_the_walk_gets_all_the_way)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	Shot *shot;

	shots_by_stepping(bare_frame_pointer);
	shot = shot_below(subject_bare_frame_pointer);
	assert_whole(asking_unwind(a, COPIES_SAMPLER, shot), shot);

	shot->size = STACK_RED_ZONE + 128;
	assert_cut(asking_unwind(a, COPIES_SAMPLER, shot), shot, 1);
}

TEST(a_wrong_table_gives_no_false_caller)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	const Shot *shot;

	shots_by_stepping(wrong_table);
	shot = shot_below(subject_wrong_table);
	assert_cut(asking_unwind(a, COPIES_SAMPLER, shot), shot, 0);
}

/* As the kernel follows frame pointers. */
static size_t follow_frame_pointers(const Shot *shot, uint64_t chain[16])
{
	uint64_t at = shot->registers.rbp - shot->address;
	size_t n = 0;

	chain[n++] = shot->registers.rip;
	while (n < 16 && at < shot->size - sizeof(uint64_t) && at % sizeof(uint64_t) == 0) {
		chain[n++] = shot->bytes[at / sizeof(uint64_t) + 1];
		at = shot->bytes[at / sizeof(uint64_t)] - shot->address;
	}

	return n;
}

TEST(without_a_copy_a_chain_is_believed_as_far_as_the_tables_show_frame_pointers)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	size_t most = 0, n_false = 0;

	shots_by_stepping(subject_frames);
	for (const Shot *shot = shots; shot < shots + n_shots; shot++) {
		uint64_t chain[16];
		size_t n = follow_frame_pointers(shot, chain);
		const Unwound *unwound = asking_ask(a, (UnwindJob){}, chain, n);

		assert_cut(unwound, shot, unwound->result.n_callers);
		most = MAX(most, unwound->result.n_callers);
		n_false += n > 1 && chain[1] != shot->callers[0];
	}

	/* From of_variable_size() to subject_frames(), which has none. */
	assert_int_equal(most, 4);
	assert_true(n_false > 20);
}

TEST(a_copy_from_another_place_than_the_samples_is_not_used)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	const UnwindJob job = { .key = 1, .tid = 1 };

	shots_on_request(shoot);
	asking_put(a, job, shots);
	assert_cut(asking_ask(a, job, &(uint64_t){ (uintptr_t)subject_plain }, 1), shots, 0);
}

TEST(a_file_that_is_no_longer_the_mapped_one_gives_no_callers)
{
	CLEANUP(asking_freep) Asking *a = asking_new();

	shots_on_request(shoot);
	for (char *file = (char *)a->files.data; file < (char *)a->files.data + a->files.size;
	     file += strlen(file) + 1)
		if (startswith(file, "inode-"))
			file[strlen("inode-")] = '0';

	assert_cut(asking_unwind(a, COPIES_SAMPLER, shots), shots, 0);
}

/* The vDSO of a 32-bit process has the same name as ours, and other code. */
TEST(the_vdso_of_a_32_bit_process_is_not_taken_for_ours)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	const uint64_t ours = getauxval(AT_SYSINFO_EHDR), theirs = 0xf7f00000;
	const Region vdso = *space_find(&a->space, ours);
	Shot *shot;

	shots_by_stepping(subject_libraries);
	for (shot = shots; shot->registers.rip - ours >= vdso.end - ours; shot++)
		assert_true(shot + 1 < shots + n_shots);

	asking_map(a, theirs, theirs + vdso.end - ours, 0, "[vdso]");
	shot->registers.rip += theirs - ours;
	assert_cut(asking_unwind(a, COPIES_SAMPLER, shot), shot, 0);
}

static RuleKind kind_at_entry(const char *path)
{
	CLEANUP(asking_freep) Asking *a = asking_new();
	FILE *file = fopen(path, "re");
	Elf64_Ehdr header;

	assert_non_null(file);
	assert_int_equal(fread(&header, sizeof(header), 1, file), 1);
	fclose(file);

	/* In these files an address of code is its offset. */
	a->files.size = 0;
	asking_map(a, 0, 1, 0, path);
	assert_ok(rules_begin(&a->unwinder.rules, reader_of(a->files.data, a->files.size)));
	return rules_find(&a->unwinder.rules, 0, header.e_entry + 1)->kind;
}

/* Older linkers give a library the start of its code for an entry, where no table covers it either. */
TEST(a_thread_begins_at_the_loaders_entry_but_not_at_a_librarys)
{
	Dl_info loader;

	assert_true(dladdr((void *)getauxval(AT_BASE), &loader));
	assert_int_equal(kind_at_entry(loader.dli_fname), RULE_ENTRY);
	assert_int_equal(kind_at_entry(LIBRARY_WITH_ENTRY), RULE_NONE);
}
