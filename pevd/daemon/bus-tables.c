/* SPDX-License-Identifier: GPL-2.0 */

/* The methods that return a table as it stands: Counts, Functions and Events. */

#include "base/text.h"
#include "daemon/bus-history.h"
#include "daemon/bus-values.h"
#include "daemon/hits.h"
#include "system/bus-names.h"

/* `only` stays NULL if the caller named no event. Returns 1 if the history will answer. */
static int begin(BusObject *o, sd_bus_message *call, unsigned int allowed, Options *options,
		 const PmuEvent **only, sd_bus_error *error)
{
	int r = bus_history_begin_call(o, call, allowed | OPTION_EVENT, options, error);

	return r != 0 || !options->event ? r : options_find_event(o, options->event, only, error);
}

int method_counts(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	const PmuEvent *event, *only = NULL;
	BusObject *o = userdata;
	Options options = {};
	PmuCount total;
	Values v;
	int r = begin(o, call, OPTION_PHASE, &options, &only, error);

	if (r != 0)
		return r;

	v = values_new_reply(call);
	values_open(&v, SD_BUS_TYPE_ARRAY, "{sat}");
	for (uint32_t i = 0; (event = core_event(o->core, i)); i++) {
		if ((only && event != only) ||
		    sources_began_after(o->core->sources, event, options.phases))
			continue;

		values_fail(&v, sources_read_counts(o->core->sources, event, &total));
		values_add_per_cpu(&v, o->core->sources, event, options.phases);
	}
	values_close(&v);

	return values_send(&v);
}

static uint64_t time_in(const PmuFunction *function, PmuTime which, PhaseRange range, Phase current)
{
	uint64_t at_end[N_BOOT_PHASES];

	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		at_end[phase] = function->phase_end[phase][which];

	return phase_range_rise(range, current, at_end, function->time[which]);
}

static int refuse_functions(const BusObject *o, sd_bus_error *error)
{
	const PmuEvent *event;

	if (o->core->mode == MODE_STOCK)
		return sd_bus_error_set(error, PEVD_ERROR_UNAVAILABLE,
					"Only the patched kernel times functions.");
	if (sources_find_event(o->core->sources, PMU_GRAPH_PARAMETER))
		return options_find_event(o, PMU_GRAPH_PARAMETER, &event, error);

	return sd_bus_error_set(
		error, PEVD_ERROR_UNAVAILABLE,
		"No function is timed. Boot with perf_persistent_graph=GLOB to time some.");
}

int method_functions(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	CLEANUP(freep) PmuFunction *functions = NULL;
	BusObject *o = userdata;
	Options options = {};
	Values v;
	int r = options_begin_call(o, call, OPTION_PHASE, &options, error);

	if (r < 0)
		return r;
	if (o->core->sources->status.n_functions == 0)
		return refuse_functions(o, error);

	r = pmu_read_functions(o->core->sources->pmu, &functions);
	if (r < 0)
		return r;

	v = values_new_reply(call);
	values_open(&v, SD_BUS_TYPE_ARRAY, "(stttt)");
	for (uint64_t i = 0; i < o->core->sources->status.n_functions; i++) {
		char name[TEXT_SIZE(sizeof(functions->name))];

		values_open(&v, SD_BUS_TYPE_STRUCT, "stttt");
		values_add(&v, "s", text_escape_into(name, functions[i].name));
		for (PmuTime which = 0; which < N_PMU_TIMES; which++)
			values_add(&v, "t",
				   time_in(&functions[i], which, options.phases,
					   o->core->sources->status.phase));
		values_close(&v);
	}
	values_close(&v);

	return values_send(&v);
}

int method_events(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	CLEANUP(buffer_clear) Buffer list = {};
	const PmuEvent *only = NULL;
	BusObject *o = userdata;
	Options options = {};
	size_t n;
	Values v;
	int r = begin(o, call, 0, &options, &only, error);

	if (r != 0)
		return r;
	if (only && only->flags & PMU_EVENT_WITHHELD)
		return sd_bus_error_setf(error, PEVD_ERROR_UNAVAILABLE, "%s has no records: %s.",
					 only->name, PMU_LOCKDOWN_REASON);
	if (only && !pmu_event_is_recorded(only))
		return sd_bus_error_setf(
			error, PEVD_ERROR_UNAVAILABLE,
			"%s is not one of the rare events whose hits are recorded.", only->name);

	n = hits_list(o->core, only, &list);
	v = values_new_reply(call);
	values_fail(&v, list.error);
	values_open(&v, SD_BUS_TYPE_ARRAY, "(stua{sv})");
	for (size_t i = 0; i < n; i++) {
		ListedHit item = ((const ListedHit *)list.data)[i];

		values_open(&v, SD_BUS_TYPE_STRUCT, "stua{sv}");
		values_add_hit(&v, item.event, announcer_decoder(o->announcer, item.event),
			       &item.hit);
		values_close(&v);
	}
	values_close(&v);

	return values_send(&v);
}
