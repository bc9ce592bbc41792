/* SPDX-License-Identifier: GPL-2.0 */
#include "system/stop-tasks.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>

#include "base/file.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
/* Any user can make more of each. */
#define MAX_PROCESSES 4096
#define MAX_CGROUPS 256
#define MAX_DESCRIPTORS 1024
#define MAX_GENERATIONS 16
#define MAX_FILE_SIZE (1 << 20)
#define PF_KTHREAD 0x00200000

/* Of /proc/PID/stat, as proc(5) numbers them. */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_FLAGS = 9,
	FIELD_THREADS = 20,
	FIELD_START = 22,
	FIELD_BLOCKED = 32,
	FIELD_IGNORED = 33,
	FIELD_CAUGHT = 34,
};

typedef struct Process {
	uint32_t pid, parent;
	uint64_t start, ignored, handled; /* the last two are sets of signals */
	char name[16], state;
} Process;

typedef struct Search {
	Arena arena;
	LIST(Process) processes; /* the oldest first */
	size_t n_cgroups;
} Search;

static void search_clear(Search *s)
{
	arena_clear(&s->arena);
}

/* It is "" if the process has gone. */
static char *read_own(uint32_t pid, const char *name, Buffer *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	text->size = 0;
	return file_read_at_most(AT_FDCWD, path, MAX_FILE_SIZE, text) < 0 ? "" : (char *)text->data;
}

static const char *follow_own(uint32_t pid, const char *name, char out[PATH_MAX])
{
	char path[NAME_MAX + 64];
	ssize_t n;

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	n = readlink(path, out, PATH_MAX - 1);
	out[MAX(n, 0)] = '\0';
	return out;
}

/* A zombie counts if it has other threads. */
static void add_process(Search *s, const char *number)
{
	CLEANUP(buffer_clear) Buffer text = {};
	Process p = { .pid = strtoul(number, NULL, 10) };
	const char *line, *name, *end;
	uint64_t fields[FIELD_CAUGHT + 1] = {};

	if (p.pid <= 1 || p.pid == (uint32_t)getpid() || s->processes.n == MAX_PROCESSES)
		return;

	line = read_own(p.pid, "stat", &text);
	name = strchr(line, '(');
	end = strrchr(line, ')');
	if (!name || !end || end < name || strlen(end) < 3)
		return;

	p.state = end[2];
	for (int i = FIELD_STATE; i <= FIELD_CAUGHT && (end = strchr(end + 1, ' ')); i++)
		fields[i] = strtoull(end, NULL, 10);
	if (fields[FIELD_FLAGS] & PF_KTHREAD || (p.state == 'Z' && fields[FIELD_THREADS] <= 1))
		return;

	p.parent = fields[FIELD_PARENT];
	p.start = fields[FIELD_START];
	p.ignored = fields[FIELD_IGNORED];
	p.handled = fields[FIELD_CAUGHT] | fields[FIELD_BLOCKED];
	snprintf(p.name, sizeof(p.name), "%.*s", (int)(strrchr(name, ')') - name - 1), name + 1);
	list_add(&s->arena, &s->processes, p);
}

static void add_cgroup(Search *s, const char *path)
{
	CLEANUP(buffer_clear) Buffer text = {};
	const struct dirent *entry;
	DIR *folder = s->n_cgroups++ < MAX_CGROUPS ? opendir(path) : NULL;

	if (!folder)
		return;

	if (file_read_at_most(dirfd(folder), "cgroup.procs", MAX_FILE_SIZE, &text) == 0)
		for (char *rest = (char *)text.data; rest;)
			add_process(s, strsep(&rest, "\n"));

	while ((entry = readdir(folder)))
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			add_cgroup(s, arena_printf(&s->arena, "%s/%s", path, entry->d_name));
	closedir(folder);
}

static void add_machine(Search *s)
{
	DIR *folder = opendir("/proc");
	const struct dirent *entry;

	if (!folder)
		return;

	while ((entry = readdir(folder)))
		add_process(s, entry->d_name);
	closedir(folder);
}

static int compare_ages(const void *left, const void *right)
{
	const Process *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->pid, b->pid);
}

/* A user's manager can give any path. With version 1 of cgroups, systemd has a tree of its own. */
static void search(Search *s, const char *cgroup)
{
	const char *tree = access(CGROUP_ROOT "/cgroup.procs", F_OK) == 0 ? "" : "/systemd";

	if (!cgroup)
		add_machine(s);
	else if (cgroup[0] == '/' && !strstr(cgroup, "/.."))
		add_cgroup(s, arena_printf(&s->arena, CGROUP_ROOT "%s%s", tree, cgroup));
	list_sort(s->processes, compare_ages);
}

/* Of its arguments only a script's path is kept, for the others may be secret. */
typedef struct Command {
	const char *script; /* or NULL */
	bool is_inline; /* as with sh -c */
	bool is_spared; /* by systemd's last SIGTERM, as a daemon of the root's storage is */
} Command;

/* They cannot be read while the process holds its memory's lock, as it may when it is blocked. */
static Command read_command(const Process *p, Buffer *text)
{
	const char *word = p->state == 'D' ? "" : read_own(p->pid, "cmdline", text);
	const char *end = word[0] ? word + text->size : word;
	Command command = { .is_spared = word[0] == '@' };

	if (strncmp(basename(word), p->name, sizeof(p->name) - 1) == 0) {
		word += strlen(word) + 1;
		command.is_inline = word < end && word[0] == '-' && endswith(word, "c") &&
				    endswith(p->name, "sh");
		return command;
	}

	/* The kernel names a script's process for the script, and may put an option before it. */
	for (int i = 0; i < 2 && (word += strlen(word) + 1) < end; i++)
		if (word[0] == '/' && strncmp(basename(word), p->name, sizeof(p->name) - 1) == 0)
			command.script = word;

	return command;
}

/* Of lines such as "[<0>] do_wait+0x171/0x2f0". */
static const char *read_stack(Arena *arena, const Process *p)
{
	CLEANUP(buffer_clear) Buffer text = {}, stack = {};

	for (const char *at = p->state == 'R' ? "" : read_own(p->pid, "stack", &text);
	     (at = strstr(at, "] ")); at += 2)
		buffer_printf(&stack, "%s%.*s", stack.size > 0 ? ";" : "",
			      (int)strcspn(at + 2, "+ \n"), at + 2);

	return stack.size > 0 && !stack.error ? arena_escape(arena, (char *)stack.data) : NULL;
}

/* The innermost, which may be one of a user's manager. */
static const char *read_unit(Arena *arena, const Process *p)
{
	CLEANUP(buffer_clear) Buffer text = {};
	const char *unit = NULL;

	for (char *rest = read_own(p->pid, "cgroup", &text); rest && *rest;) {
		const char *name = strsep(&rest, "/\n");

		if (endswith(name, ".service") || endswith(name, ".scope"))
			unit = name + (name[0] == '_');
	}

	return unit ? arena_escape(arena, unit) : NULL;
}

static const char *sigterm_of(const Process *p)
{
	const uint64_t bit = UINT64_C(1) << (SIGTERM - 1);

	if (p->ignored & bit)
		return TASK_IGNORES;

	return p->handled & bit ? TASK_HANDLES : NULL;
}

static const char *state_of(const Process *p)
{
	switch (p->state) {
	case 'R':
		return TASK_RUNS;
	case 'D':
		return "blocked";
	case 'T':
	case 't':
		return TASK_IS_STOPPED;
	default:
		return "sleeping";
	}
}

/* The child that it waits for, or NULL. */
static const Process *awaited_child(Search *s, const Process *p)
{
	const char *stack = read_stack(&s->arena, p) ?: "";

	if (!startswith(stack, "do_wait") && !startswith(stack, "sigsuspend"))
		return NULL;

	for (size_t i = s->processes.n; i-- > 0;)
		if (s->processes.items[i].parent == p->pid)
			return &s->processes.items[i];

	return NULL;
}

/* A script is named for itself, and does what its children do. */
static void describe(Search *s, const Process *p, Arena *arena, StopTask *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	const Process *last = p, *child;
	char room[PATH_MAX];
	const char *file = read_command(p, &text).script ?: follow_own(p->pid, "exe", room);

	for (int i = 0; i < MAX_GENERATIONS && (child = awaited_child(s, last)); i++)
		last = child;

	*out = (StopTask){ .pid = p->pid,
			   .name = arena_escape(arena, p->name),
			   .file = file[0] ? waits_keep_name(arena, file) : NULL,
			   .unit = read_unit(arena, p),
			   .state = state_of(last),
			   .sigterm = sigterm_of(p),
			   .stack = read_stack(arena, last) };
}

void stop_task_of_command(Arena *arena, const char *cgroup, uint32_t pid, StopTask *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(search_clear) Search s = {};

	search(&s, cgroup);
	FOR_EACH(p, s.processes) {
		if (pid != 0 && p->pid != pid)
			continue;

		describe(&s, read_command(p, &text).is_inline ? awaited_child(&s, p) ?: p : p,
			 arena, out);
		return;
	}
}

static bool ignores_sigterm(const Process *p)
{
	return p && streq(sigterm_of(p) ?: "", TASK_IGNORES);
}

/* The oldest is the main process, if that is left. It may be a wrapper that has passed the signal on. */
void stop_task_of_survivors(Arena *arena, const char *cgroup, StopTask *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(search_clear) Search s = {};

	search(&s, cgroup);
	FOR_EACH(p, s.processes) {
		const Process *child;

		if (!cgroup && read_command(p, &text).is_spared)
			continue;

		child = ignores_sigterm(p) ? NULL : awaited_child(&s, p);
		describe(&s, ignores_sigterm(child) ? child : p, arena, out);
		return;
	}
}

static bool leads_into(const Process *p, const char *link, const char *where)
{
	char room[PATH_MAX];
	const char *rest = startswith(follow_own(p->pid, link, room), where);

	return rest && (!rest[0] || rest[0] == '/');
}

static bool holds(const Process *p, const char *where)
{
	char path[NAME_MAX + 32];
	bool is_found = leads_into(p, "cwd", where) || leads_into(p, "root", where) ||
			leads_into(p, "exe", where);
	const struct dirent *entry;
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%u/fd", p->pid);
	folder = opendir(path);
	if (!folder)
		return is_found;

	for (int i = 0; !is_found && i < MAX_DESCRIPTORS && (entry = readdir(folder)); i++) {
		snprintf(path, sizeof(path), "fd/%s", entry->d_name);
		is_found = leads_into(p, path, where);
	}

	closedir(folder);
	return is_found;
}

void stop_task_of_mount(Arena *arena, const char *where, StopTask *out)
{
	CLEANUP(search_clear) Search s = {};

	search(&s, NULL);
	FOR_EACH(p, s.processes)
		if (holds(p, where)) {
			describe(&s, p, arena, out);
			return;
		}
}
