/* SPDX-License-Identifier: GPL-2.0 */
#include "render/death.h"

#include <inttypes.h>
#include <syslog.h>

#include "model/format.h"
#include "render/json.h"

#define SHOWN_FRAMES 16
#define SHOWN_WAKES 8
#define SHOWN_LINES 12
/* A journal entry is one datagram, and its message may go on to syslog. */
#define MESSAGE_FRAMES 10
#define MAX_MESSAGE_SIZE 8192
#define MAX_FIELDS_SIZE (128 << 10)
/* journald takes 1,024 fields. */
#define MAX_ENTRY_CPUS 192

static const char *before_end(char out[AMOUNT_SIZE], const Boot *boot, int64_t time)
{
	return format_ns(out, MAX(boot->death.time - time, 0));
}

static bool is_idle(const LastCpu *cpu)
{
	return cpu->task && cpu->tid == 0 && !cpu->initcall;
}

/* It has no subject, and ends without a full stop. */
static void put_ending(Buffer *out, const Boot *boot)
{
	const BootDeath *death = &boot->death;
	char time[AMOUNT_SIZE];

	buffer_printf(
		out, "%s %s after its start",
		boot->stopped == STOP_PANIC ?
			"ended in a panic" :
		boot->stopped == STOP_UNCLEAN ?
			"was reset without a panic or a shutdown. Its last sign of life came" :
			"has ended, but the memory that says how is damaged. Its last sign of life came",
		format_ns(time, MAX(death->time, 0)));
	if (death->phase)
		buffer_printf(out, ", in the %s phase", death->phase);
	if (death->message)
		buffer_printf(out, ": %s", death->message);
	out->size -= !out->error && out->data[out->size - 1] == '.';
}

static void put_task(Buffer *out, const Boot *boot, const LastCpu *cpu)
{
	bool has_panicked = cpu->cpu == boot->death.cpu;
	char time[AMOUNT_SIZE];

	buffer_printf(out, "CPU %" PRId64 " ", cpu->cpu);
	if (!cpu->task)
		buffer_printf(out, "%s",
			      has_panicked ? "panicked" : "has lost the record of its task");
	else if (is_idle(cpu))
		buffer_printf(out, "%s", has_panicked ? "panicked while it was idle" : "was idle");
	else
		buffer_printf(out, "%s %s (%" PRId64 ")",
			      has_panicked ? "panicked in" : "was running", cpu->task,
			      or_zero(cpu->tid));

	if (cpu->unit)
		buffer_printf(out, " of %s", cpu->unit);
	if (cpu->initcall)
		buffer_printf(out, ", in the initcall %s", cpu->initcall);
	/* A busy CPU is sampled many times a second, unless it keeps interrupts out. */
	if (cpu->task && !is_idle(cpu) && known(cpu->time) &&
	    boot->death.time - cpu->time > (int64_t)NSEC_PER_SEC)
		buffer_printf(out, ", and gave no sign of life for the last %s",
			      before_end(time, boot, cpu->time));
}

/* Those of the panic itself say nothing of its cause. */
static const char *skip_panic(const Boot *boot, const LastCpu *cpu)
{
	const char *stack = cpu->stack;

	while (cpu->cpu == boot->death.cpu &&
	       (startswith(stack, "vpanic;") || startswith(stack, "panic;")))
		stack = strchr(stack, ';') + 1;
	return stack;
}

static void put_frames(Buffer *out, const char *stack, int most, const char *between)
{
	for (int n = 0; stack[0]; n++) {
		int length = (int)strcspn(stack, ";");

		if (n == most) {
			buffer_printf(out, "%s...", between);
			return;
		}

		buffer_printf(out, "%s%.*s", n > 0 ? between : "", length, stack);
		stack += length + (stack[length] == ';');
	}
}

/* Each is a sentence, with `before` in front. */
static void put_lacks(Buffer *out, const Boot *boot, const char *before)
{
	const struct {
		int64_t n;
		const char *what;
	} lacks[] = {
		{ boot->death.damaged, "Bytes of its memory that were damaged, and are left out" },
		{ boot->death.cpus_missed, "CPUs that the region had no room for" },
		{ boot->death.modules_missed, "Modules that the region had no room for" },
		{ boot->death.unread, "Boots just before it that also died, and left no record" },
	};

	for (size_t i = 0; i < ELEMENTSOF(lacks); i++)
		if (lacks[i].n > 0)
			buffer_printf(out, "%s%s: %" PRId64 ".", before, lacks[i].what, lacks[i].n);
}

static void put_cpu(Buffer *out, const Boot *boot, const LastCpu *cpu)
{
	char time[AMOUNT_SIZE];

	put_task(out, boot, cpu);
	if (cpu->stack && known(cpu->stack_time) && cpu->cpu != boot->death.cpu)
		buffer_printf(out, ". Its last sample, %s before the end",
			      before_end(time, boot, cpu->stack_time));
	buffer_printf(out, "%s", cpu->stack ? ":\n    " : ".");
	if (cpu->stack)
		put_frames(out, skip_panic(boot, cpu), SHOWN_FRAMES, "\n    ");
	buffer_printf(out, "\n");
}

static void put_wakes(Buffer *out, const Boot *boot)
{
	size_t n = boot->last.wakes.n;
	char time[AMOUNT_SIZE];

	if (n > 0)
		buffer_printf(out, "\nThe last wake-ups:\n%12s %4s\n", "BEFORE", "CPU");

	for (size_t i = n - MIN(n, SHOWN_WAKES); i < n; i++) {
		const LastWake *wake = &boot->last.wakes.items[i];

		buffer_printf(out, "%12s %4" PRId64 "  ", before_end(time, boot, wake->time),
			      wake->cpu);
		if (wake->waker)
			buffer_printf(out, "%s (%" PRId64 ")", wake->waker,
				      or_zero(wake->waker_tid));
		else
			buffer_printf(out, "an interrupt");
		buffer_printf(out, " woke %s (%" PRId64 ")\n", wake->task, wake->tid);
	}
}

/* The lines up to the last that has this text; 0 if none has. */
static size_t lines_until(const Names *log, const char *text)
{
	size_t n = log->n;

	while (n > 0 && !strstr(log->items[n - 1], text))
		n--;
	return n;
}

/* The lines before a panic tell of its cause. After an oops those are registers, and its first lines do. */
static void put_log(Buffer *out, const Boot *boot)
{
	const char *message = boot->death.message ?: "";
	const Names *log = &boot->last.log;
	size_t n = lines_until(log, "Kernel panic - not syncing") ?: log->n;
	size_t oops = startswith(message, "Fatal exception") || startswith(message, "Oops") ||
				      startswith(message, "Attempted to kill") ?
			      lines_until(log, "Oops") :
			      0;

	if (oops > 0)
		n = MIN(n, oops + SHOWN_LINES / 2);
	if (n > 0)
		buffer_printf(out, "\nThe kernel's log %s:\n",
			      oops > 0 ? "at its last oops" : "up to then");
	for (size_t i = n - MIN(n, SHOWN_LINES); i < n; i++)
		buffer_printf(out, "    %s\n", log->items[i]);
}

void death_put_text(const Boot *boot, Buffer *out)
{
	size_t size;

	buffer_printf(out, "The boot ");
	put_ending(out, boot);
	buffer_printf(out, ".\n\n");

	FOR_EACH(cpu, boot->last.cpus)
		if (cpu->cpu == boot->death.cpu)
			put_cpu(out, boot, cpu);
	FOR_EACH(cpu, boot->last.cpus)
		if (cpu->cpu != boot->death.cpu)
			put_cpu(out, boot, cpu);

	put_wakes(out, boot);
	put_log(out, boot);
	size = out->size;
	put_lacks(out, boot, "\n");
	buffer_printf(out, "%s", out->size > size ? "\n" : "");
}

static json_object *json_of_cpu(const LastCpu *cpu)
{
	json_object *to = json_object_new_object();

	json_set_amount(to, "cpu", cpu->cpu);
	json_set_amount(to, "time_ns", cpu->time);
	json_set_text(to, "task", cpu->task);
	json_set_amount(to, "pid", cpu->pid);
	json_set_amount(to, "tid", cpu->tid);
	json_set_text(to, "unit", cpu->unit);
	json_set_text(to, "initcall", cpu->initcall);
	json_set_text(to, "stack", cpu->stack);
	json_set_amount(to, "stack_ns", cpu->stack_time);
	return to;
}

json_object *json_of_death(const Boot *boot)
{
	json_object *to = json_object_new_object(), *list;

	json_set_text(to, "stopped", boot_stop_names[boot->stopped]);
	json_set_amount(to, "time_ns", boot->death.time);
	json_set_text(to, "phase", boot->death.phase);
	json_set_text(to, "message", boot->death.message);
	json_set_amount(to, "cpu", boot->death.cpu);
	json_set_amount(to, "damaged_bytes", boot->death.damaged);

	list = json_set_list(to, "cpus");
	FOR_EACH(cpu, boot->last.cpus)
		json_append(list, json_of_cpu(cpu));
	return to;
}

static void add_cpu_fields(JournalEntry *entry, const LastCpu *cpu)
{
	const char *const fields[][2] = {
		{ "PEVD_TASK_", cpu->task },
		{ "PEVD_UNIT_", cpu->unit },
		{ "PEVD_INITCALL_", cpu->initcall },
		{ "PEVD_STACK_", cpu->stack },
	};
	char number[24];

	snprintf(number, sizeof(number), "%" PRId64, cpu->cpu);
	for (size_t i = 0; i < ELEMENTSOF(fields); i++)
		if (fields[i][1])
			journal_entry_add(entry, fields[i][0], number, fields[i][1]);
}

/* The one that panicked comes first, and the idle ones last. */
static int rank_of(const Boot *boot, const LastCpu *cpu)
{
	return cpu->cpu == boot->death.cpu ? 0 : is_idle(cpu) ? 2 : 1;
}

static void add_cpus(const Boot *boot, JournalEntry *entry, Buffer *message)
{
	size_t n_fields = 0, n_left_out = 0;

	for (int rank = 0; rank <= 2; rank++)
		FOR_EACH(cpu, boot->last.cpus) {
			if (rank_of(boot, cpu) != rank)
				continue;
			if (n_fields++ < MAX_ENTRY_CPUS && entry->fields.size < MAX_FIELDS_SIZE)
				add_cpu_fields(entry, cpu);
			if (message->size > MAX_MESSAGE_SIZE) {
				n_left_out++;
				continue;
			}

			buffer_printf(message, " ");
			put_task(message, boot, cpu);
			if (cpu->stack) {
				buffer_printf(message, rank == 0 ? ": " : "; last sampled in ");
				put_frames(message, skip_panic(boot, cpu), MESSAGE_FRAMES, " < ");
			}
			buffer_printf(message, ".");
		}

	if (n_left_out > 0)
		buffer_printf(message, " The record has %zu more CPUs.", n_left_out);
}

void death_make_entry(const Boot *boot, JournalEntry *entry, Buffer *message)
{
	const BootDeath *death = &boot->death;

	journal_entry_init(entry, JOURNAL_DEATH, LOG_ERR);
	journal_entry_add(entry, "PEVD_BOOT_ID", "", boot->id);
	journal_entry_add(entry, "PEVD_STOPPED", "", boot_stop_names[boot->stopped]);
	journal_entry_add_number(entry, "PEVD_TIME_NS", "", MAX(death->time, 0));
	if (boot->system.kernel)
		journal_entry_add(entry, "PEVD_KERNEL", "", boot->system.kernel);
	if (death->phase)
		journal_entry_add(entry, "PEVD_PHASE", "", death->phase);
	if (death->message)
		journal_entry_add(entry, "PEVD_PANIC", "", death->message);
	if (known(death->cpu))
		journal_entry_add_number(entry, "PEVD_CPU", "", death->cpu);
	if (death->damaged > 0)
		journal_entry_add_number(entry, "PEVD_DAMAGED_BYTES", "", death->damaged);
	if (death->unread > 0)
		journal_entry_add_number(entry, "PEVD_UNREAD", "", death->unread);

	buffer_printf(message, "Boot %s ", boot->id);
	put_ending(message, boot);
	buffer_printf(message, ".");
	add_cpus(boot, entry, message);
	put_lacks(message, boot, " ");
}
