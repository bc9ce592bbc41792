/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A reader of /proc/kallsyms makes the kernel format every symbol, and a profile needs one in a hundred.
 * So a BPF program formats just those, with "%pS". It is attached to nothing, and runs when we call it.
 *
 * It is loaded without libbpf, whose probing of the kernel would cost as much as all the look-ups.
 */
#include "symbols/kernel-lookup.h"

#include <linux/bpf.h>
#include <search.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "symbols/symtab.h"
#include "symbols/sysroot.h"

/* Twice the kernel's KSYM_NAME_LEN. */
#define TEXT_BYTES 1024

/* Shared with the program, which fills in the text; or the address, if that is 0. */
typedef struct Exchange {
	uint64_t address;
	char text[TEXT_BYTES];
} Exchange;

typedef struct Range {
	uint64_t start, end;
} Range;

typedef struct Function {
	Range range;
	char name[];
} Function;

struct KernelLookup {
	int program;
	Exchange *exchange;
	Range text, init_text;
	void *functions; /* those that have been asked for, as a tree of tsearch() */
};

/* The kernel wants zeros after a command's fields, which a union's initializer does not promise. */
#define CALL_BPF(command, last_field, ...)                  \
	call_bpf(command, &(union bpf_attr){ __VA_ARGS__ }, \
		 offsetof(union bpf_attr, last_field) + sizeof(((union bpf_attr *)0)->last_field))

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr, size_t size)
{
	long r = syscall(SYS_bpf, command, attr, size);

	return r < 0 ? negative_errno() : (int)r;
}

static int make_map(uint32_t size, uint32_t flags)
{
	return CALL_BPF(BPF_MAP_CREATE, map_flags, .map_type = BPF_MAP_TYPE_ARRAY,
			.key_size = sizeof(uint32_t), .value_size = size, .max_entries = 1,
			.map_flags = flags);
}

/* The verifier takes a format only from a map that is frozen. */
static int make_format(void)
{
	static const char format[] = "%pS";
	CLEANUP(closep) int fd = make_map(sizeof(format), BPF_F_RDONLY_PROG);
	union bpf_attr attr;
	uint32_t key = 0;
	int r;

	if (fd < 0)
		return fd;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = fd;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)format;
	r = call_bpf(BPF_MAP_UPDATE_ELEM, &attr, sizeof(attr)) ?:
		    CALL_BPF(BPF_MAP_FREEZE, map_fd, .map_fd = fd);

	return r < 0 ? r : TAKE_FD(fd);
}

#define INSN(op, to, from, offset, value) ((struct bpf_insn){ op, to, from, offset, value })
#define SET(to, value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define POINT(to, map, offset) \
	INSN(BPF_LD | BPF_DW | BPF_IMM, to, BPF_PSEUDO_MAP_VALUE, 0, map), INSN(0, 0, 0, 0, offset)
#define LOAD(to, pointer) INSN(BPF_LDX | BPF_MEM | BPF_DW, to, pointer, 0, 0)
#define SKIP_UNLESS_ZERO(which, n) INSN(BPF_JMP | BPF_JNE | BPF_K, which, 0, n, 0)
#define RETURN_CALL(helper) \
	INSN(BPF_JMP | BPF_CALL, 0, 0, 0, helper), INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

static int load_program(int exchange, int format)
{
	const struct bpf_insn code[] = {
		POINT(BPF_REG_1, exchange, offsetof(Exchange, text)),
		SET(BPF_REG_2, TEXT_BYTES),
		POINT(BPF_REG_4, exchange, offsetof(Exchange, address)),
		LOAD(BPF_REG_0, BPF_REG_4),
		SKIP_UNLESS_ZERO(BPF_REG_0, 3),

		/* bpf_kallsyms_lookup_name(text, sizeof(text), 0, &address) */
		SET(BPF_REG_3, 0),
		RETURN_CALL(BPF_FUNC_kallsyms_lookup_name),

		/* bpf_snprintf(text, sizeof(text), format, &address, sizeof(address)) */
		POINT(BPF_REG_3, format, 0),
		SET(BPF_REG_5, sizeof(uint64_t)),
		RETURN_CALL(BPF_FUNC_snprintf),
	};

	return CALL_BPF(BPF_PROG_LOAD, prog_name, .prog_type = BPF_PROG_TYPE_SYSCALL,
			.insn_cnt = ELEMENTSOF(code), .insns = (uintptr_t)code,
			.license = (uintptr_t)("GPL"), .prog_flags = BPF_F_SLEEPABLE,
			.prog_name = "pevd_lookup");
}

/* Returns what the helper has returned. */
static int run(const KernelLookup *k)
{
	union bpf_attr attr = { .test = { .prog_fd = k->program } };
	int r = call_bpf(BPF_PROG_TEST_RUN, &attr, offsetof(union bpf_attr, test.data_size_in));

	return r < 0 ? r : (int)attr.test.retval;
}

/* Of the name in the exchange; or 0. */
static uint64_t find_address(const KernelLookup *k)
{
	k->exchange->address = 0;
	return run(k) == 0 ? k->exchange->address : 0;
}

static bool find_range(const KernelLookup *k, const char *first, const char *last, Range *out)
{
	snprintf(k->exchange->text, TEXT_BYTES, "%s", first);
	out->start = find_address(k);
	snprintf(k->exchange->text, TEXT_BYTES, "%s", last);
	out->end = find_address(k);

	return out->start != 0 && out->end != 0;
}

static int start(KernelLookup *k)
{
	CLEANUP(closep) int exchange = make_map(sizeof(Exchange), BPF_F_MMAPABLE);
	CLEANUP(closep) int format = exchange < 0 ? exchange : make_format();
	void *shared;

	k->program = format < 0 ? format : load_program(exchange, format);
	if (k->program < 0)
		return k->program;

	shared = mmap(NULL, sizeof(Exchange), PROT_READ | PROT_WRITE, MAP_SHARED, exchange, 0);
	if (shared == MAP_FAILED)
		return negative_errno();
	k->exchange = shared;

	/* "%pS" ignores kptr_restrict, but this does not. */
	if (!find_range(k, "_stext", "_etext", &k->text) ||
	    !find_range(k, "_sinittext", "_einittext", &k->init_text))
		return -EPERM;

	return 0;
}

int kernel_lookup_new(KernelLookup **out)
{
	CLEANUP(kernel_lookup_freep) KernelLookup *k = NULL;
	char root[PATH_MAX];
	int r;

	if (!streq(sysroot_path(root, "/"), "/"))
		return -EOPNOTSUPP;

	k = calloc(1, sizeof(*k));
	r = k ? start(k) : -ENOMEM;
	if (r < 0)
		return r;

	*out = TAKE_PTR(k);
	return 0;
}

KernelLookup *kernel_lookup_free(KernelLookup *k)
{
	if (!k)
		return NULL;

	tdestroy(k->functions, free);
	if (k->exchange)
		munmap(k->exchange, sizeof(Exchange));
	closep(&k->program);
	free(k);
	return NULL;
}

/* "schedule+0x1b/0xd0" */
static int describe(const KernelLookup *k, uint64_t address, Range *range, char name[TEXT_BYTES])
{
	char *text = k->exchange->text, *rest;
	const char *function;
	int r;

	k->exchange->address = address;
	r = run(k);
	if (r < 0)
		return r;

	rest = r < TEXT_BYTES ? strrchr(text, '+') : NULL;
	if (!rest)
		return -EBADMSG;

	*rest++ = '\0';
	range->start = address - strtoull(rest, &rest, 16);
	range->end = *rest == '/' ? range->start + strtoull(rest + 1, &rest, 16) : 0;
	function = symtab_kernel_function(text);
	if (*rest || address >= range->end || !function)
		return -ENOENT;

	memcpy(name, function, strlen(function) + 1);
	return 0;
}

/*
 * The kernel tells only the first of a function's names. Where symtab_find() is known to prefer another,
 * ask whether that one is there too.
 */
static void prefer_alias(const KernelLookup *k, uint64_t address, char name[TEXT_BYTES])
{
	static const struct {
		const char *part, *better;
	} aliases[] = {
		{ "__do_sys_", "__x64_sys_" },
		{ "__memcpy", "memcpy" },
		{ "__memmove", "memmove" },
		{ "__memset", "memset" },
		{ "_thunk_array", "_thunk_rax" },
		{ "do_compat_epoll", "do_epoll" },
		{ "arch_ftrace_ops", "ftrace_ops" },
		{ "common_interrupt_return", "swapgs_restore_regs_and_return_to_usermode" },
	};

	for (size_t i = 0; i < ELEMENTSOF(aliases); i++) {
		const char *at = strstr(name, aliases[i].part);

		if (!at)
			continue;

		snprintf(k->exchange->text, TEXT_BYTES, "%.*s%s%s", (int)(at - name), name,
			 aliases[i].better, at + strlen(aliases[i].part));
		if (find_address(k) == address)
			memcpy(name, k->exchange->text, TEXT_BYTES);
	}
}

/* Those that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const Range *a = left, *b = right;

	return (a->start >= b->end) - (b->start >= a->end);
}

static bool holds(const Range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

static int add_function(KernelLookup *k, uint64_t address, Function ***out)
{
	char name[TEXT_BYTES];
	Function *function;
	Range range;
	int r = describe(k, address, &range, name);

	if (r < 0)
		return r;

	prefer_alias(k, range.start, name);
	function = malloc(sizeof(*function) + strlen(name) + 1);
	if (!function)
		return -ENOMEM;

	function->range = range;
	memcpy(function->name, name, strlen(name) + 1);
	*out = tsearch(function, &k->functions, compare_ranges);
	if (*out && **out == function)
		return 0;

	free(function);
	return *out ? -EEXIST : -ENOMEM;
}

int kernel_lookup_name(KernelLookup *k, uint64_t address, const char **out)
{
	Function **known;
	int r;

	*out = NULL;
	if (!holds(&k->text, address) && !holds(&k->init_text, address))
		return 0;

	known = tfind(&(Range){ address, address + 1 }, &k->functions, compare_ranges);
	r = known ? 0 : add_function(k, address, &known);
	if (r == 0)
		*out = (*known)->name;

	return r;
}
