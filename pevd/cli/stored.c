/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/stored.h"

#include <inttypes.h>

#include "base/log.h"
#include "model/profile.h"

static int parse_phases(const char *name, PhaseRange *out)
{
	for (OuterPhase phase = 0; phase < N_OUTER_PHASES; phase++)
		if (streq(name, outer_phase_names[phase]))
			return log_error(
				-EINVAL,
				"Nothing is counted in the %s phase. pevctl boots has its length%s.",
				name,
				phase == OUTER_SHUTDOWN ? ", and why --shutdown its causes" : "");

	if (phase_range_parse(name, out) < 0)
		return log_error(
			-EINVAL,
			"There is no phase called \"%s\"; use kernel, initrd, userspace or boot.",
			name);
	if (out->first == PHASE_RUNTIME)
		return log_error(
			-EINVAL,
			"A record ends with the boot, so it has no runtime phase; use kernel, initrd, userspace or boot.");

	return 0;
}

bool stored_is_outside(const Arguments *args, const char *name)
{
	char id[BOOT_ID_SIZE];
	long offset;

	return args->directory && !boots_parse_name(name, id, &offset) &&
	       !startswith(name, args->directory);
}

int stored_read(const Arguments *args, BootParts parts, Boot **out)
{
	CLEANUP(catalog_clear) Catalog catalog = {};
	const char *name = args->boot ?: "0";
	int r = boots_read(&catalog, args->directory, name, parts, out);

	if (r == 0 && !args->wants_last_seconds && stored_is_outside(args, name))
		log_warning(UNUSED_DIRECTORY);
	return r;
}

int stored_open(const Arguments *args, BootParts parts, Boot **out, PhaseRange *phases)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	PhaseRange range;
	int r = parse_phases(args->phase ?: "boot", &range) ?: stored_read(args, parts, &boot);

	if (r != 0)
		return r;
	if (boot_is_stub(boot) && parts != WITH_ALL)
		return boots_refuse_stub(boot->id);
	if (range.first == range.last && !boot_phase(boot, range.first))
		return log_error(
			-ENOENT,
			"That boot did not have or reach the %s phase; pevctl boots shows its phases.",
			phase_name(range.first));

	if (phases)
		*phases = range;
	*out = TAKE_PTR(boot);
	return 0;
}

int stored_check_event(const Boot *boot, const char *name)
{
	const char *reason = boot_unavailable(boot, name);

	if (boot_event(boot, name))
		return 0;
	if (reason)
		return log_error(-ENOENT, "%s did not run in that boot: %s.", name, reason);

	return log_error(
		-ENOENT,
		"That boot counted no event called \"%s\"; pevctl counts --boot lists them.", name);
}

int stored_check_cpu(const Arguments *args, const Boot *boot)
{
	uint64_t n = or_zero(boot->system.cpus);

	/* Those that were offline too. */
	FOR_EACH(event, boot->events)
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			n = MAX(n, event->counts[phase].n);

	if (args->given & ARG_CPU && args->cpu >= MIN(n ?: CPU_FOLDED, CPU_FOLDED))
		return log_error(-EINVAL, "That boot had no CPU %" PRIu32 ".", args->cpu);

	return 0;
}

int stored_check_output(const Arguments *args, const char *example)
{
	if (args->output && args->output[0])
		return 0;

	return log_error(-EINVAL, "%s needs a file to write: add -o %s, or -o - for stdout.",
			 args->command, example);
}

void stored_add_amount(Grid *grid, int64_t amount, bool is_ns)
{
	if (known(amount))
		grid_add_amount(grid, amount, is_ns && amount > 0);
	else
		grid_add(grid, "-");
}

void stored_print_title(const char *label, const Boot *boot)
{
	const char *unfinished = format_unfinished(boot->end);
	char date[DATE_SIZE], duration[AMOUNT_SIZE];

	printf("%s %s", label, boot->id);
	if (known(boot_date(boot)))
		printf(" of %s", format_date(date, boot_date(boot)));
	if (boot->soft_reboot.is_known)
		printf(", a soft reboot");
	printf(": %s%s%s\n", format_ns(duration, boot_duration(boot)), unfinished ? ", " : "",
	       unfinished ?: "");
}

void stored_print_power_on(const Boot *boot)
{
	int64_t total = boot_startup_time(boot), start = boot_end_time(boot) - boot_duration(boot);
	char firmware[AMOUNT_SIZE], loader[AMOUNT_SIZE], amount[AMOUNT_SIZE];

	if (boot->soft_reboot.is_known && known(total))
		printf("With the shutdown before this soft reboot, systemd-analyze has a total of %s.\n",
		       format_ns(amount, MAX(total, 0)));

	if (known(boot->firmware) && known(boot->loader))
		printf("Before the boot, the firmware took %s and the loader %s.\n",
		       format_ns(firmware, boot->firmware), format_ns(loader, boot->loader));
	else if (known(boot->firmware) || known(boot->loader))
		printf("Before the boot, the %s took %s.\n",
		       known(boot->loader) ? "loader" : "firmware",
		       format_ns(amount, MAX(boot->firmware, boot->loader)));
	else
		return;

	if (known(total))
		printf("With that, systemd-analyze has a total of %s.\n",
		       format_ns(amount, MAX(total, 0)));
	if (known(total) && start != 0)
		printf("It counts the kernel from the clock's 0, and pevd from perf init, %s %s.\n",
		       format_ns(amount, llabs(start)), start > 0 ? "later" : "earlier");
}
