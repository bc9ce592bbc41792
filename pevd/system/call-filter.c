/* SPDX-License-Identifier: GPL-2.0 */

/*
 * systemd has libseccomp compile a filter for each of its settings, at each start of a service, and the
 * kernel then runs each filter once for every system call to fill its cache. This is one short filter
 * with the same rules, so both steps take a small part of that time.
 */

#include "system/call-filter.h"

#include <endian.h>
#include <link.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/buffer.h"

/* It may be another way to do what is refused. Later calls have the same order everywhere. */
#define FIRST_UNKNOWN_CALL (__NR_mount_setattr + 9)
/* The rules are sorted, and a call jumps over so many at a time. */
#define GROUP 8

#define SET_ID (S_ISUID | S_ISGID)
#define NAMESPACES                                                                    \
	(CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | \
	 CLONE_NEWTIME | CLONE_NEWUSER | CLONE_NEWUTS)

typedef enum Test {
	ALWAYS,
	IF_ANY, /* of the bits in `value` are set in the argument */
	IF_ALL,
	UNLESS, /* the argument is `value` or `other` */
} Test;

/* When to refuse a call. There is at most one for each. */
typedef struct Rule {
	uint32_t call;
	int error;
	Test test;
	uint32_t argument, value, other;
} Rule;

/* clang-format off */
#define DENY(name) { .call = __NR_##name, .error = EPERM }
#define DENY_IF(name, how, n, bits) \
	{ .call = __NR_##name, .error = EPERM, .test = (how), .argument = (n), .value = (bits) }
/* clang-format on */

static const Rule common_rules[] = {
#include "system/denied-calls.h"

	/* A filter cannot see their flags. With this error, libc falls back on the older calls. */
	{ .call = __NR_clone3, .error = ENOSYS },
	{ .call = __NR_openat2, .error = ENOSYS },

#ifdef __s390__
	DENY_IF(clone, IF_ANY, 1, NAMESPACES),
#else
	DENY_IF(clone, IF_ANY, 0, NAMESPACES),
#endif

#ifdef __NR_mmap2
	DENY_IF(mmap2, IF_ALL, 2, PROT_WRITE | PROT_EXEC),
#ifdef __NR_mmap
	DENY(mmap),
#endif
#else
	DENY_IF(mmap, IF_ALL, 2, PROT_WRITE | PROT_EXEC),
#endif
	DENY_IF(mprotect, IF_ANY, 2, PROT_EXEC),
	DENY_IF(pkey_mprotect, IF_ANY, 2, PROT_EXEC),
	DENY_IF(shmat, IF_ANY, 2, SHM_EXEC),

	DENY_IF(fchmod, IF_ANY, 1, SET_ID),
	DENY_IF(fchmodat, IF_ANY, 2, SET_ID),
	DENY_IF(mkdirat, IF_ANY, 2, SET_ID),
	DENY_IF(mknodat, IF_ANY, 2, SET_ID),
	DENY_IF(openat, IF_ANY, 3, SET_ID),
#ifdef __NR_open
	DENY_IF(chmod, IF_ANY, 1, SET_ID),
	DENY_IF(creat, IF_ANY, 1, SET_ID),
	DENY_IF(mkdir, IF_ANY, 1, SET_ID),
	DENY_IF(mknod, IF_ANY, 1, SET_ID),
	DENY_IF(open, IF_ANY, 2, SET_ID),
#endif
};

static const Rule daemon_rules[] = {
	{ __NR_socket, EAFNOSUPPORT, UNLESS, 0, AF_UNIX, AF_NETLINK },
};

static const Rule client_rules[] = {
	{ __NR_socket, EAFNOSUPPORT, UNLESS, 0, AF_UNIX, AF_UNIX },
	DENY(perf_event_open),
};

/* The linker puts this at the program's own ELF header. */
extern const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier,cert-dcl*)

static uint32_t native_architecture(void)
{
	return __ehdr_start.e_machine |
	       (__ehdr_start.e_ident[EI_CLASS] == ELFCLASS64 ? __AUDIT_ARCH_64BIT : 0) |
	       (BYTE_ORDER == LITTLE_ENDIAN ? __AUDIT_ARCH_LE : 0);
}

static void put_jump(Buffer *code, uint16_t how, uint32_t value, uint8_t if_so, uint8_t if_not)
{
	buffer_put(code, &(struct sock_filter)BPF_JUMP(BPF_JMP | how, value, if_so, if_not),
		   sizeof(struct sock_filter));
}

static void put(Buffer *code, uint16_t operation, uint32_t value)
{
	buffer_put(code, &(struct sock_filter)BPF_STMT(operation, value),
		   sizeof(struct sock_filter));
}

/* Let the jump at byte `at` lead to what is put next, if its condition has this outcome. */
static void land(Buffer *code, size_t at, bool outcome)
{
	struct sock_filter *jump;

	if (code->error)
		return;

	jump = (struct sock_filter *)(code->data + at);
	*(outcome ? &jump->jt : &jump->jf) = (code->size - at) / sizeof(*jump) - 1;
}

/* It returns for its own call, and falls through for the others. */
static void put_rule(Buffer *code, const Rule *rule)
{
	size_t start = code->size;

	put_jump(code, BPF_JEQ, rule->call, 0, 0);

	/* The kernel, too, takes only the low half of these arguments. */
	if (rule->test != ALWAYS)
		put(code, BPF_LD | BPF_ABS,
		    offsetof(struct seccomp_data, args) + rule->argument * sizeof(uint64_t) +
			    (BYTE_ORDER == BIG_ENDIAN ? sizeof(uint32_t) : 0));

	if (rule->test == IF_ANY) {
		put_jump(code, BPF_JSET, rule->value, 0, 1);
	} else if (rule->test == IF_ALL) {
		put(code, BPF_ALU | BPF_AND, rule->value);
		put_jump(code, BPF_JEQ, rule->value, 0, 1);
	} else if (rule->test == UNLESS) {
		put_jump(code, BPF_JEQ, rule->value, 2, 0);
		put_jump(code, BPF_JEQ, rule->other, 1, 0);
	}

	put(code, BPF_RET, SECCOMP_RET_ERRNO | rule->error);
	if (rule->test != ALWAYS)
		put(code, BPF_RET, SECCOMP_RET_ALLOW);
	land(code, start, false);
}

static void put_filter(Buffer *code, const Rule *rules, size_t n)
{
	put(code, BPF_LD | BPF_ABS, offsetof(struct seccomp_data, arch));
	put_jump(code, BPF_JEQ, native_architecture(), 1, 0);
	put(code, BPF_RET, SECCOMP_RET_KILL_PROCESS);
	put(code, BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr));

	for (size_t first = 0; first < n; first += GROUP) {
		size_t end = MIN(first + GROUP, n), start = code->size;

		put_jump(code, BPF_JGT, rules[end - 1].call, 0, 0);
		for (size_t i = first; i < end; i++)
			put_rule(code, &rules[i]);
		put(code, BPF_RET, SECCOMP_RET_ALLOW);
		land(code, start, true);
	}

#ifdef __ARM_NR_BASE
	put_jump(code, BPF_JGE, __ARM_NR_BASE, 2, 0);
#endif
	/* This takes in the calls of x32, which has the architecture of x86-64. */
	put_jump(code, BPF_JGE, FIRST_UNKNOWN_CALL, 0, 1);
	put(code, BPF_RET, SECCOMP_RET_ERRNO | ENOSYS);
	put(code, BPF_RET, SECCOMP_RET_ALLOW);
}

static int compare_rules(const void *a, const void *b)
{
	return COMPARE(((const Rule *)a)->call, ((const Rule *)b)->call);
}

int call_filter_install(SandboxRole role)
{
	CLEANUP(buffer_clear) Buffer rules = {};
	CLEANUP(buffer_clear) Buffer code = {};
	struct sock_fprog program;

	buffer_put(&rules, common_rules, sizeof(common_rules));
	if (role == SANDBOX_DAEMON)
		buffer_put(&rules, daemon_rules, sizeof(daemon_rules));
	else
		buffer_put(&rules, client_rules, sizeof(client_rules));
	if (rules.error)
		return rules.error;

	qsort(rules.data, rules.size / sizeof(Rule), sizeof(Rule), compare_rules);
	put_filter(&code, (const Rule *)rules.data, rules.size / sizeof(Rule));
	if (code.error)
		return code.error;

	program = (struct sock_fprog){ code.size / sizeof(struct sock_filter),
				       (struct sock_filter *)code.data };
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0 ? negative_errno() : 0;
}
