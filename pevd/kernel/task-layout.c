/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/task-layout.h"

#include <fcntl.h>
#include <linux/bpf_perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "kernel/bpf.h"
#include "kernel/lockdown.h"

/* In the user's registers: the stack pointer, and a system call's second argument. */
#if defined(__x86_64__) && !defined(__ILP32__)
#define SP_OFFSET offsetof(bpf_user_pt_regs_t, rsp)
#define ARGUMENT_OFFSET offsetof(bpf_user_pt_regs_t, rsi)
#elif defined(__aarch64__)
#define SP_OFFSET offsetof(bpf_user_pt_regs_t, sp)
#define ARGUMENT_OFFSET offsetof(bpf_user_pt_regs_t, regs[1])
#else
#define SP_OFFSET 0
#define ARGUMENT_OFFSET 0
#endif

#define WORD sizeof(uint64_t)
/* The lowest word of a kernel stack. */
#define STACK_END_MAGIC 0x57ac6e9d
#define MIN_STACK_SIZE (16 << 10)
#define MAX_STACK_SIZE (64 << 10)
/* The user's registers lie within so many bytes of the stack's top. */
#define TOP_SIZE 1024
#define MM_SIZE 1024
#define START_STACK_FIELD 28

static const uint8_t object_file[] __attribute__((aligned(8))) = {
#include "kernel/peek-object.h"
};

typedef struct Search {
	int program_fd, map_fd;
	union bpf_attr call; /* its address is what the registers are known by */
	Peek task, other;
	size_t n_task_words;
} Search;

static TaskLayout found;
static bool has_searched;

/*
 * With CONFIG_HARDENED_USERCOPY, these take a lock to read a user's memory, and hang if the sample has
 * interrupted its holder. "mm: Fix copy_from_user_nofault()." ended that.
 */
const char *task_layout_refusal_of(const char *release, const char *version)
{
	const char *debian = strstr(version, " Debian ");

	/* Debian leaves the last number out of the release. Its package's version may have an epoch. */
	if (debian) {
		release = debian + strlen(" Debian ");
		if (release[strspn(release, "0123456789")] == ':')
			release = strchr(release, ':') + 1;
	}

	if ((strverscmp(release, "5.19") >= 0 && strverscmp(release, "6.1.39") < 0) ||
	    (strverscmp(release, "6.2") >= 0 && strverscmp(release, "6.4") < 0))
		return "Linux 5.19 to 6.3, except 6.1.39 and later, can hang when BPF reads a user stack";

	return NULL;
}

const char *task_layout_refusal(void)
{
	struct utsname system = {};

	if (SP_OFFSET == 0)
		return "pevd unwinds only on x86-64 and arm64";
	if (lockdown_check() == -EPERM)
		return "BPF cannot copy user stacks under lockdown=confidentiality";
	if (has_searched && found.stack == 0)
		return "pevd cannot find where this kernel keeps a task's registers";

	(void)uname(&system);
	return task_layout_refusal_of(system.release, system.version);
}

static bool peek(Search *s, uint64_t address, size_t size, Peek *out)
{
	uint64_t arguments[] = { address, size };

	memset(&s->call, 0, sizeof(s->call));
	s->call.test.prog_fd = s->program_fd;
	s->call.test.ctx_in = (uintptr_t)arguments;
	s->call.test.ctx_size_in = sizeof(arguments);

	return syscall(SYS_bpf, BPF_PROG_TEST_RUN, &s->call, sizeof(s->call)) == 0 &&
	       s->call.test.retval == 1 &&
	       bpf_map_lookup_elem(s->map_fd, &(uint32_t){ 0 }, out) == 0;
}

/* The offset of the first word with this value, or 0. */
static uint32_t find_word(const Peek *in, size_t n_words, uint64_t value)
{
	for (size_t i = 1; i < n_words; i++)
		if (in->words[i] == value)
			return i * WORD;

	return 0;
}

static bool is_kernel_address(uint64_t address, uint64_t alignment)
{
	return address >> 56 >= 0xf0 && address % alignment == 0;
}

static uint32_t find_registers(Search *s, uint64_t stack)
{
	uintptr_t near = (uintptr_t)__builtin_frame_address(0);

	for (size_t size = MIN_STACK_SIZE; size <= MAX_STACK_SIZE; size *= 2) {
		if (!peek(s, stack + size - TOP_SIZE, TOP_SIZE, &s->other))
			break;

		for (size_t at = TOP_SIZE - sizeof(bpf_user_pt_regs_t); at > 0; at -= WORD)
			if (s->other.words[(at + ARGUMENT_OFFSET) / WORD] == (uintptr_t)&s->call &&
			    near + 4096 - s->other.words[(at + SP_OFFSET) / WORD] < 8192)
				return size - TOP_SIZE + at;
	}

	return 0;
}

static void find_stack(Search *s, TaskLayout *layout)
{
	for (size_t i = 1; i < s->n_task_words; i++) {
		uint64_t stack = s->task.words[i];

		if (!is_kernel_address(stack, 4096) || !peek(s, stack, WORD, &s->other) ||
		    s->other.words[0] != STACK_END_MAGIC)
			continue;

		layout->registers = find_registers(s, stack);
		layout->stack = layout->registers ? i * WORD : 0;
		return;
	}
}

static uint64_t own_start_stack(void)
{
	CLEANUP(buffer_clear) Buffer text = {};
	const char *field = file_read(AT_FDCWD, "/proc/self/stat", &text) < 0 ?
				    NULL :
				    strrchr((const char *)text.data, ')');

	/* The name is the second. */
	for (int i = 2; field && i < START_STACK_FIELD; i++)
		field = strchr(field + 1, ' ');

	return field ? strtoull(field, NULL, 10) : 0;
}

/* `mm` is followed by `active_mm`, which is the same. So are the two ends of an empty list. */
static void find_mm(Search *s, TaskLayout *layout)
{
	uint64_t start_stack = own_start_stack();

	for (size_t i = 1; i + 1 < s->n_task_words && start_stack && !layout->mm; i++) {
		uint64_t mm = s->task.words[i];

		if (mm != s->task.words[i + 1] || !is_kernel_address(mm, WORD) ||
		    mm - s->task.address < PEEK_MAX_SIZE || !peek(s, mm, MM_SIZE, &s->other))
			continue;

		layout->start_stack = find_word(&s->other, MM_SIZE / WORD, start_stack);
		layout->mm = layout->start_stack ? i * WORD : 0;
	}
}

static void search(Search *s, TaskLayout *layout)
{
	size_t size = PEEK_MAX_SIZE;

	/* On arm64 the task has the thread pointer only once it has been switched out. */
	usleep(1);
	while (size > 0 && !peek(s, 0, size, &s->task))
		size -= 1024;

	s->n_task_words = size / WORD;
	find_stack(s, layout);
	if (!layout->stack)
		return;

	layout->sp = SP_OFFSET;
	find_mm(s, layout);
	layout->thread_pointer =
		find_word(&s->task, s->n_task_words, (uintptr_t)__builtin_thread_pointer());
}

static void find(TaskLayout *layout)
{
	CLEANUP(bpf_object__closep) struct bpf_object *object = NULL;
	CLEANUP(freep) Search *s = calloc(1, sizeof(*s));

	if (!s || bpf_open(object_file, sizeof(object_file), &object) < 0 ||
	    bpf_object__load(object) < 0)
		return;

	s->program_fd = bpf_program__fd(bpf_object__find_program_by_name(object, "pevd_peek"));
	s->map_fd = bpf_object__find_map_fd_by_name(object, "peeked");
	search(s, layout);
	explicit_bzero(s, sizeof(*s));
}

TaskLayout task_layout_find(void)
{
	if (!has_searched && !task_layout_refusal()) {
		has_searched = true;
		find(&found);
	}

	return found;
}
