/* SPDX-License-Identifier: GPL-2.0 */
#include "render/report-parts.h"

#include <math.h>

#include "base/log.h"
#include "store/kind.h"

void report_put_json(json_object *value, Buffer *out)
{
	size_t length = 0;
	const char *text =
		json_object_to_json_string_length(value, JSON_C_TO_STRING_NOSLASHESCAPE, &length);

	out->error = text ? out->error : -ENOMEM;
	buffer_put(out, text, length);
	json_object_put(value);
}

static json_object *describe_boot(const Boot *boot)
{
	json_object *item = json_object_new_object(), *phases = json_set_list(item, "phases");

	json_set_string(item, "boot_id", boot->id);
	json_add_text(item, "hostname", boot->hostname);
	json_add_amount(item, "realtime_ns", boot_date(boot));
	json_set_string(item, "end", boot_end_names[boot->end]);
	json_add_outer_phases(item, boot);

	FOR_EACH(phase, boot->phases) {
		json_object *row = json_append_object(phases);

		json_set_string(row, "name", phase_name(phase->phase));
		json_set_signed(row, "start_ns", phase->start);
		json_set_signed(row, "end_ns", phase->end);
		json_add_amount(row, "counted_until_ns", phase->counted_until);
	}

	return item;
}

static void add_system(json_object *to, const BootSystem *system)
{
	json_add_text(to, "architecture", system->architecture);
	json_add_text(to, "cpu_model", system->cpu_model);
	json_add_amount(to, "cpus", system->cpus);
	json_add_amount(to, "memory_bytes", system->memory_bytes);
	json_add_text(to, "product", system->product);
	json_add_text(to, "kernel", system->kernel);
	json_add_text(to, "kernel_build", system->kernel_build);
	json_add_text(to, "cmdline", system->cmdline);
	json_add_text(to, "os", system->os);
}

static void add_off_cpu(json_object *to, const BootOffCpu *off_cpu)
{
	json_add_amount(to, "since_ns", off_cpu->since);
	json_add_amount(to, "until_ns", off_cpu->until);
	json_add_amount(to, "gap_ns", off_cpu->gap);
	json_add_amount(to, "samples", off_cpu->samples);
	json_add_amount(to, "lost", off_cpu->lost);
}

/* Not the machine ID: the page is made to be passed on. */
static json_object *describe_latest(const Boot *boot)
{
	const BootEvent *clock = boot_event(boot, "cpu_clock");
	json_object *item = describe_boot(boot);
	json_object *unavailable = json_set(item, "unavailable", json_object_new_object());

	json_add_text(item, "pevd_version", boot->pevd_version);
	json_add_text(item, "mode", boot->mode);
	json_add_amount(item, "log_offset_ns", boot->log_offset);
	add_system(json_set(item, "system", json_object_new_object()), &boot->system);
	if (boot->off_cpu.is_known)
		add_off_cpu(json_set(item, "off_cpu", json_object_new_object()), &boot->off_cpu);
	if (clock && known(clock->samples))
		json_add_amount(json_set(item, "cpu_clock", json_object_new_object()), "since_ns",
				clock->since);
	FOR_EACH(missing, boot->unavailable)
		json_set_string(unavailable, missing->name, missing->reason);

	return item;
}

/* Only what the trend marks. In a fleet's records the host differs from each boot to the next. */
static void add_changes(json_object *list, Changes changes)
{
	FOR_EACH(change, changes)
		if (startswith(change->what, "kernel") || streq(change->what, "cmdline") ||
		    streq(change->what, "os")) {
			json_object *item = json_append_object(list);

			json_set_string(item, "what", change->what);
			json_set_string(item, "text", change->text);
		}
}

static void add_boots(json_object *list, ReportGroup *g)
{
	const Metrics *m = g->metrics;

	for (size_t i = 0; i < m->sizes.boots; i++) {
		json_object *item = json_append(list, describe_boot(m->boots[i]));
		json_object *changes = json_set_list(item, "changes");
		json_object *gaps = json_set_list(item, "gaps");

		json_add_text(item, "kernel", m->boots[i]->system.kernel);
		json_set_bool(item, "candidate", i >= m->sizes.baseline);
		if (i > 0)
			add_changes(changes,
				    changes_between(&g->arena, m->boots[i - 1], m->boots[i]));

		FOR_EACH(lack, g->lacks[i]) {
			json_object *gap = json_append_object(gaps);

			json_set_string(gap, "text", lack->text);
			json_set_bool(gap, "loss", lack->is_loss);
		}
	}
}

static void add_culprits(json_object *list, ReportGroup *g)
{
	for (size_t i = 0; i < MIN(g->findings.n, (size_t)MAX_CULPRITS); i++) {
		const Culprit *c = &g->findings.items[i].culprit;
		int owner = metrics_find_culprit(g->metrics, c);
		json_object *item, *times;

		if (owner < 0)
			continue;

		item = json_append_object(list);
		json_set_number(item, "finding", i);
		times = json_set_list(item, "times_ns");
		for (size_t boot = 0; boot < g->metrics->sizes.boots; boot++) {
			double ns = metrics_series(g->metrics, owner, c->measure)[boot];

			json_append(times, isnan(ns) ? NULL : json_object_new_int64(llround(ns)));
		}
	}
}

int report_put_group(ReportGroup *g, json_object *check, Buffer *out)
{
	CLEANUP(json_object_putp) json_object *item = json_object_new_object();
	Boot *latest = metrics_latest(g->metrics);
	size_t start;
	int r;

	json_set(item, "check", check);
	for (size_t i = 0; i < g->metrics->sizes.boots; i++)
		g->lacks[i] = report_find_lacks(&g->arena, g->metrics->boots[i]);

	buffer_printf(out, "{\"flames\":");
	r = report_put_flames(g, out)			?:
		    report_add_owners(item, g->metrics) ?:
							  report_add_path(item, latest);
	if (r < 0)
		return r;

	json_set_string(item, "kind", kind_describe(&g->arena, kind_of_boot(&g->arena, latest)));
	json_set(item, "latest", describe_latest(latest));
	add_boots(json_set_list(item, "boots"), g);
	add_culprits(json_set_list(item, "culprits"), g);

	/* Its keys go on in the object that is open. */
	start = out->size;
	report_put_json(TAKE_PTR(item), out);
	if (out->error || g->arena.error)
		return log_oom();

	out->data[start] = ',';
	return 0;
}
