/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/bus-values.h"

#include <stdarg.h>

#include "system/cpus.h"

void values_fail(Values *v, int error)
{
	if (v->error >= 0 && error < 0)
		v->error = error;
}

void values_add(Values *v, const char *types, ...)
{
	va_list args;

	va_start(args, types);
	if (v->error >= 0)
		v->error = sd_bus_message_appendv(v->message, types, args);
	va_end(args);
}

void values_open(Values *v, char type, const char *contents)
{
	if (v->error >= 0)
		v->error = sd_bus_message_open_container(v->message, type, contents);
}

void values_close(Values *v)
{
	if (v->error >= 0)
		v->error = sd_bus_message_close_container(v->message);
}

void values_open_entry(Values *v, const char *key, const char *type)
{
	values_open(v, SD_BUS_TYPE_DICT_ENTRY, "sv");
	values_add(v, "s", key);
	values_open(v, SD_BUS_TYPE_VARIANT, type);
}

void values_close_entry(Values *v)
{
	values_close(v);
	values_close(v);
}

void values_add_online_cpus(Values *v)
{
	CLEANUP(buffer_clear) Buffer cpus = {};

	values_fail(v, cpus_read_online(&cpus));
	if (v->error >= 0)
		v->error = sd_bus_message_append_array(v->message, 'u', cpus.data, cpus.size);
}

void values_add_per_cpu(Values *v, const Sources *sources, const PmuEvent *event, PhaseRange phases)
{
	const PmuCount *counts = sources->counts;

	values_open(v, SD_BUS_TYPE_DICT_ENTRY, "sat");
	values_add(v, "s", event->name);
	values_open(v, SD_BUS_TYPE_ARRAY, "t");
	for (uint32_t cpu = 0; cpu < sources->status.n_cpus; cpu++)
		values_add(v, "t",
			   phase_range_rise(phases, sources->status.phase, counts[cpu].phase_end,
					    counts[cpu].value));
	values_close(v);
	values_close(v);
}

void values_add_ranking(Values *v, Ranking *ranking, uint32_t limit)
{
	ranking_sort(ranking);

	values_open(v, SD_BUS_TYPE_ARRAY, "(st)");
	for (uint32_t i = 0; i < MIN(limit, ranking_size(ranking)); i++)
		values_add(v, "(st)", ranking_name(ranking, i), ranking_weight(ranking, i));
	values_close(v);
}

static int add_field(const Field *field, void *userdata)
{
	Values *v = userdata;

	if (field->kind == FIELD_TEXT)
		values_add_entry(v, field->name, "s", field->text);
	else
		values_add_entry(v, field->name, field->kind == FIELD_SIGNED ? "x" : "t",
				 field->number);

	return v->error;
}

void values_add_hit(Values *v, const PmuEvent *event, const Decoder *decoder, const RareHit *hit)
{
	values_add(v, "stu", event->name, hit->time, hit->cpu);
	values_open(v, SD_BUS_TYPE_ARRAY, "{sv}");
	values_fail(v, decoder_walk(decoder, hit->raw.data, hit->raw.left, add_field, v));
	values_close(v);
}

Values values_new_reply(sd_bus_message *call)
{
	Values v = {};

	v.error = sd_bus_message_new_method_return(call, &v.message);
	return v;
}

int values_send(Values *v)
{
	if (v->error >= 0)
		v->error = sd_bus_send(NULL, v->message, NULL);

	v->message = sd_bus_message_unref(v->message);
	return v->error < 0 ? v->error : 1;
}
