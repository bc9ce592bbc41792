/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* As much of the kernel's API as its persistent/param.c uses, on top of libc. */

#include <ctype.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "perf_persistent.h"

#define CONFIG_CGROUP_PERF
#define CONFIG_DYNAMIC_FTRACE
#define CONFIG_EVENT_TRACING
#define CONFIG_FUNCTION_GRAPH_TRACER
#define CONFIG_PERF_PERSISTENT_CMDLINE ""

#define __init
#define __initconst
#define __initdata
#define __percpu
#define __ro_after_init
#define __printf(text, first) __attribute__((format(printf, text, first)))
#define __free(function) __attribute__((cleanup(function##_at)))
#define __setup(name, function) static int (*const setup)(char *) __attribute__((unused)) = function

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s64 s64;
typedef long local64_t;

#define SZ_1K 1024
#define SZ_64K (64 << 10)
#define SZ_256K (256 << 10)
#define SZ_512K (512 << 10)
#define SZ_1M (1 << 20)
#define SZ_1G (1 << 30)
#define SZ_8M (8 << 20)
#define SZ_256M (256 << 20)
#define PAGE_SIZE 4096UL
#define NSEC_PER_SEC 1000000000L
#define GOLDEN_RATIO_64 0x61C8864680B583EBULL

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define ERR_PTR(error) ((void *)(long)(error))
#define min_t(type, a, b) min((type)(a), (type)(b))
#define clamp_t(type, value, low, high) ((value) < (low) ? (type)(low) : min(value, (type)(high)))
#define div_u64(a, b) ((a) / (b))
#define rounddown_pow_of_two(n) (1ULL << (63 - __builtin_clzll(n)))
#define roundup_pow_of_two(n) (1ULL << (64 - __builtin_clzll(-1 + (n))))

#define totalram_pages() (1UL << 18)
#define totalhigh_pages() 0UL
#define num_possible_cpus() 4

/* The arguments are formatted, and the text is dropped. */
__printf(1, 2) void printk(const char *format, ...);
#define pr_err printk
#define pr_info printk
#define pr_warn printk

struct list_head {
	struct list_head *next, *prev;
};

void list_add_tail(struct list_head *item, struct list_head *head);
void list_del(struct list_head *item);

/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name. */
#define list_item(link, item, member) \
	((__typeof__(item))(((char *)(link)) - offsetof(__typeof__(*item), member)))
#define list_for_each_entry(item, head, member)                                     \
	for (item = list_item((head)->next, item, member); &item->member != (head); \
	     item = list_item(item->member.next, item, member))
#define list_for_each_entry_safe(item, after, head, member)                                   \
	for (item = list_item((head)->next, item, member);                                    \
	     &item->member != (head) && (after = list_item(item->member.next, item, member)); \
	     item = after)
/* NOLINTEND(bugprone-macro-parentheses) */

#define security_locked_down(what) 0

#define GFP_KERNEL 0
void *kzalloc(size_t size, int flags);
#define kzalloc_obj(object) kzalloc(sizeof(object), GFP_KERNEL)
char *kstrdup(const char *s, int flags);
__printf(2, 0) char *kvasprintf(int flags, const char *format, va_list args);
__printf(2, 3) char *kasprintf(int flags, const char *format, ...);
void kfree(const void *p);
void kfree_const(const void *p);

static inline void kfree_at(void *p)
{
	kfree(*(void **)p);
}

/* The allocation of this number fails, if it is not 0. */
extern unsigned long shim_n_allocations, shim_failing_allocation;

long strscpy_sized(char *to, const char *from, size_t size);
#define strscpy_pick(to, from, size, ...) strscpy_sized(to, from, size)
#define strscpy(to, ...) strscpy_pick(to, __VA_ARGS__, sizeof(to), 0)
char *strreplace(char *s, char old, char new);
size_t str_has_prefix(const char *s, const char *prefix);
#define strstarts(s, prefix) (str_has_prefix(s, prefix) > 0)
int match_string(const char *const *list, size_t n, const char *s);
int kstrtou64(const char *s, unsigned int base, u64 *out);
int kstrtouint(const char *s, unsigned int base, unsigned int *out);
unsigned long long memparse(const char *s, char **end);

extern char *saved_command_line;
bool parameqn(const char *a, const char *b, size_t n);
#define parameq(a, b) parameqn(a, b, strlen(a) + 1)
char *parse_args(const char *doing, char *args, const void *params, unsigned int n_params,
		 int min_level, int max_level, void *arg,
		 int (*handler)(char *param, char *value, const char *doing, void *arg));

#define TRACE_EVENT_FL_PERSISTENT 1

struct trace_event_class {
	const char *system;
};

struct trace_event_call {
	const struct trace_event_class *class;
	const char *name;
	int flags;
	struct {
		int type;
	} event;
};

#define trace_event_name(call) ((call)->name)
struct trace_event_call *perf_trace_next_event(struct trace_event_call *previous);
int perf_trace_find_field(struct trace_event_call *call, const char *name, int *offset);

/* persistent.h only names these. */
struct file;
struct perf_buffer;
struct perf_event;
struct perf_sample_data;
struct pt_regs;
struct task_struct;

struct dev_ext_attribute {
	void *unused;
};
