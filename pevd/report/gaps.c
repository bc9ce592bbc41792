/* SPDX-License-Identifier: GPL-2.0 */
#include "report/parts.h"

void report_add_gap(json_object *gaps, bool is_loss, const char *format, ...)
{
	json_object *gap = json_append(gaps, json_object_new_object());
	CLEANUP(buffer_clear) Buffer text = {};
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);

	json_set_string(gap, "text", text.error ? "Out of memory." : (const char *)text.data);
	json_set(gap, "loss", json_object_new_boolean(is_loss));
}

static double seconds(json_object *object, const char *key)
{
	return (double)json_signed(object, key) / NSEC_PER_SEC;
}

static void add_count(json_object *gaps, json_object *object, const char *key, const char *what,
		      const char *name)
{
	if (json_number(object, key) > 0)
		report_add_gap(gaps, true, "%s%s: %s.", what, name, json_string(object, key));
}

static void add_ending(json_object *gaps, const char *end, json_object *last_phase)
{
	if (!streq(end, "finished"))
		report_add_gap(gaps, true,
			       "It %s. Its record ends at %.3f s, so its times are lower bounds.",
			       streq(end, "deadline") ? "had not finished by the deadline" :
							"was recorded before it finished",
			       seconds(last_phase, "end_ns"));
}

static void add_faults(json_object *gaps, json_object *faults)
{
	static const char *const kinds[][2] = {
		{ "initcalls_missed", "Initcalls that ran, but are not in the record" },
		{ "side_band_lost",
		  "Lost records of tasks and mappings, for want of which frames are unknown" },
		{ "malformed", "Records from the kernel that could not be read" },
		{ "folded", "Samples whose stacks were dropped to bound memory" },
		{ "calls_missed", "Calls that were nested too deeply to be timed" },
	};

	for (size_t i = 0; i < ELEMENTSOF(kinds); i++)
		if (json_get(faults, kinds[i][0]))
			add_count(gaps, faults, kinds[i][0], kinds[i][1], "");
		else
			report_add_gap(gaps, false, "%s: unknown.", kinds[i][1]);

	if (json_number(faults, "initrd_units_missed") > 0)
		report_add_gap(gaps, true, "When the initramfs's units started is unknown.");
}

/* One sentence for those that began within a millisecond, as all do on a stock kernel. */
static void add_late_starts(json_object *gaps, json_object *events, int64_t boot_start)
{
	CLEANUP(json_object_putp) json_object *by_time = json_object_new_object();

	json_object_object_foreach(events, name, event) {
		char time[32];

		if (json_signed(event, "since_ns") <= MAX(boot_start, 0))
			continue;

		snprintf(time, sizeof(time), "%.3f", seconds(event, "since_ns"));
		json_append(json_get(by_time, time) ?:
				    json_set(by_time, time, json_object_new_array()),
			    json_object_new_string(name));
	}

	json_object_object_foreach(by_time, time, names) {
		CLEANUP(buffer_clear) Buffer list = {};

		for (size_t i = 0; i < json_length(names); i++)
			buffer_printf(&list, "%s%s", i > 0 ? ", " : "",
				      json_object_get_string(json_at(names, i)));
		report_add_gap(gaps, false, "Not watched before %s s: %s.", time,
			       list.error ? "some events" : (const char *)list.data);
	}
}

/* The spans in which a CPU was not watched, as far as they lie in the boot. */
static void add_spans(json_object *gaps, const char *event, json_object *spans, double boot_end)
{
	double first = INFINITY, last = 0, sum = 0;
	size_t n = 0;

	for (size_t i = 0; i < json_length(spans); i++) {
		json_object *span = json_at(spans, i);
		double start = json_object_get_double(json_at(span, 1)) / NSEC_PER_SEC;
		double end =
			fmin(json_object_get_double(json_at(span, 2)) / NSEC_PER_SEC, boot_end);

		if (!(end > start))
			continue;

		first = fmin(first, start);
		last = fmax(last, end);
		sum += end - start;
		n++;
	}

	if (n > 0)
		report_add_gap(gaps, true,
			       "%s has %zu %s between %.3f s and %.3f s, of %.3f s over all CPUs.",
			       event, n, n == 1 ? "gap" : "gaps", first, last, sum);
}

static void add_events(json_object *gaps, const BootRecord *record, json_object *last_phase)
{
	json_object *events = json_get(record->json, "events");
	json_object *unavailable = json_get(record->json, "unavailable");

	json_object_object_foreach(events, name, event) {
		Share share = boot_record_share(record, name, PHASE_RANGE_ALL);

		if (share_is_partial(share))
			report_add_gap(gaps, true, "%s had a counter for only %.2f%% of the time.",
				       name, share_percent(share));
		add_count(gaps, event, "lost", "Lost samples of ", name);
		add_count(gaps, event, "unlisted", "Hits too old to be listed, of ", name);
		add_spans(gaps, name, json_get(event, "gaps"), seconds(last_phase, "end_ns"));
	}

	json_object_object_foreach(unavailable, missing, reason)
		report_add_gap(gaps, false, "%s did not run: %s.", missing,
			       json_object_get_string(reason));

	if (!json_get(json_get(events, "cpu_clock"), "samples"))
		report_add_gap(
			gaps, false,
			"cpu_clock was not sampled, so where the CPUs' time went is unknown.");
}

static void add_off_cpu(json_object *gaps, json_object *off_cpu, json_object *last_phase)
{
	if (!off_cpu) {
		report_add_gap(
			gaps, false,
			"off_cpu was not collected, so how long units ran, waited and slept is unknown.");
		return;
	}

	if (json_get(off_cpu, "since_ns"))
		report_add_gap(
			gaps, false,
			"off_cpu began at %.3f s. Before that, no sleep has a stack, and units' running, waiting and blocked times are not counted.",
			seconds(off_cpu, "since_ns"));
	else
		report_add_gap(gaps, false, "When off_cpu began is unknown.");

	if (json_get(off_cpu, "until_ns") &&
	    json_signed(off_cpu, "until_ns") < json_signed(last_phase, "end_ns"))
		report_add_gap(gaps, true, "off_cpu stopped at %.3f s, before the boot ended.",
			       seconds(off_cpu, "until_ns"));
	if (json_signed(off_cpu, "gap_ns") > 0)
		report_add_gap(gaps, true, "off_cpu was interrupted for %.3f s.",
			       seconds(off_cpu, "gap_ns"));
	add_count(gaps, off_cpu, "lost", "Lost samples of ", OFF_CPU_EVENT);
}

json_object *report_gaps(const BootRecord *record)
{
	json_object *gaps = json_object_new_array(), *phases = json_get(record->json, "phases");
	json_object *last_phase = json_at(phases, MAX(json_length(phases), 1) - 1);

	add_ending(gaps, json_string(record->json, "end"), last_phase);
	add_faults(gaps, json_get(record->json, "faults"));
	add_events(gaps, record, last_phase);
	add_late_starts(gaps, json_get(record->json, "events"),
			json_signed(json_at(phases, 0), "start_ns"));
	add_off_cpu(gaps, json_get(record->json, "off_cpu"), last_phase);
	return gaps;
}
