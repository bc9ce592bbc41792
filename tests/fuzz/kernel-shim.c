/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel-shim.h"

#include <limits.h>

unsigned long shim_n_allocations, shim_failing_allocation;
char *saved_command_line;

void printk(const char *format, ...)
{
	char text[64];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
}

void list_add_tail(struct list_head *item, struct list_head *head)
{
	*item = (struct list_head){ .next = head, .prev = head->prev };
	head->prev->next = item;
	head->prev = item;
}

void list_del(struct list_head *item)
{
	item->prev->next = item->next;
	item->next->prev = item->prev;
	*item = (struct list_head){};
}

static bool allocation_fails(void)
{
	return ++shim_n_allocations == shim_failing_allocation;
}

void *kzalloc(size_t size, int flags)
{
	return allocation_fails() ? NULL : calloc(1, size);
}

char *kstrdup(const char *s, int flags)
{
	return !s || allocation_fails() ? NULL : strdup(s);
}

char *kvasprintf(int flags, const char *format, va_list args)
{
	char *text;

	return allocation_fails() || vasprintf(&text, format, args) < 0 ? NULL : text;
}

char *kasprintf(int flags, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = kvasprintf(flags, format, args);
	va_end(args);
	return text;
}

void kfree(const void *p)
{
	free((void *)p);
}

void kfree_const(const void *p)
{
	extern const char __executable_start[], edata[];

	if ((size_t)p < (size_t)__executable_start || (size_t)p >= (size_t)edata)
		kfree(p);
}

long strscpy_sized(char *to, const char *from, size_t size)
{
	size_t n = strnlen(from, size);

	if (size == 0)
		return -E2BIG;

	*(char *)mempcpy(to, from, min(n, size - 1)) = '\0';
	return n < size ? (long)n : -E2BIG;
}

char *strreplace(char *s, char old, char new)
{
	for (char *p = s; (p = strchr(p, old));)
		*p++ = new;
	return s;
}

size_t str_has_prefix(const char *s, const char *prefix)
{
	return strncmp(s, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

int match_string(const char *const *list, size_t n, const char *s)
{
	for (size_t i = 0; i < n && list[i]; i++)
		if (strcmp(list[i], s) == 0)
			return (int)i;

	return -EINVAL;
}

int kstrtou64(const char *s, unsigned int base, u64 *out)
{
	char *end;
	u64 number;

	s += *s == '+';
	errno = 0;
	number = strtoull(s, &end, (int)base);
	if (!isdigit((u8)*s) || end[*end == '\n'] || errno != 0)
		return -EINVAL;

	*out = number;
	return 0;
}

int kstrtouint(const char *s, unsigned int base, unsigned int *out)
{
	u64 number;

	if (kstrtou64(s, base, &number) < 0 || number > UINT_MAX)
		return -EINVAL;

	*out = number;
	return 0;
}

unsigned long long memparse(const char *s, char **end)
{
	static const char suffixes[] = "kmgtpe";
	unsigned long long number = 0;
	const char *suffix;

	*end = (char *)s;
	if (isdigit((u8)*s))
		number = strtoull(s, end, 0);

	suffix = **end ? strchr(suffixes, tolower((u8)(*end)[0])) : NULL;
	*end += suffix != NULL;
	return suffix ? number << 10 * (suffix - suffixes + 1) : number;
}

bool parameqn(const char *a, const char *b, size_t n)
{
	for (size_t i = 0; i < n; i++)
		if ((a[i] == '-' ? '_' : a[i]) != (b[i] == '-' ? '_' : b[i]))
			return false;

	return true;
}

/* Without the quotes around it, and in a block of its own, so that reading past its end is seen. */
static char *unquoted(const char *start, const char *end)
{
	if (start < end && *start == '"') {
		start++;
		end -= start < end && end[-1] == '"';
	}

	return strndup(start, end - start);
}

char *parse_args(const char *doing, char *args, const void *params, unsigned int n_params,
		 int min_level, int max_level, void *arg,
		 int (*handler)(char *param, char *value, const char *doing, void *arg))
{
	static const char spaces[] = " \t\n\v\f\r\xa0";

	while (*(args += strspn(args, spaces))) {
		char *word __free(kfree) = NULL, *param __free(kfree) = NULL;
		char *value __free(kfree) = NULL;
		const char *start = args, *equals;

		for (bool quoted = false; *args && (quoted || !strchr(spaces, *args)); args++)
			quoted ^= *args == '"';

		word = unquoted(start, args);
		if (strcmp(word, "--") == 0)
			return args;

		equals = strchrnul(word, '=');
		param = strndup(word, equals - word);
		value = *equals ? unquoted(equals + 1, equals + strlen(equals)) : NULL;
		handler(param, value, doing, arg);
	}

	return NULL;
}

static const struct trace_event_class sched = { "sched" }, irq = { "irq" }, oom = { "oom" },
				      xhci = { "xhci-hcd" };

static struct trace_event_call calls[] = {
	{ &sched, "sched_switch", 0, { 1 } },
	{ &sched, "sched_waking", 0, { 2 } },
	{ &sched, "sched_stat_runtime", 0, { 3 } },
	{ &irq, "softirq_entry", 0, { 4 } },
	{ &oom, "mark_victim", TRACE_EVENT_FL_PERSISTENT, { 5 } },
	{ &xhci, "xhci_dbg_init", 0, { 6 } },
};

struct trace_event_call *perf_trace_next_event(struct trace_event_call *previous)
{
	struct trace_event_call *next = previous ? previous + 1 : calls;

	return next < calls + ARRAY_SIZE(calls) ? next : NULL;
}

int perf_trace_find_field(struct trace_event_call *call, const char *name, int *offset)
{
	*offset = 8;
	return strcmp(name, "pid") == 0 ? 4 : strcmp(name, "comm") == 0 ? -EINVAL : -ENOENT;
}
