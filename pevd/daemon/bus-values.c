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

static void add_basic(Values *v, char type, const void *value)
{
	if (v->error >= 0)
		v->error = sd_bus_message_append_basic(v->message, type, value);
}

void values_open_pair(Values *v, const char *types, const char *key)
{
	values_open(v, SD_BUS_TYPE_DICT_ENTRY, types);
	add_basic(v, SD_BUS_TYPE_STRING, key);
}

void values_add_number(Values *v, const char *key, uint64_t value)
{
	values_open_pair(v, "st", key);
	add_basic(v, SD_BUS_TYPE_UINT64, &value);
	values_close(v);
}

void values_add_text(Values *v, const char *key, const char *value)
{
	values_open_pair(v, "ss", key);
	add_basic(v, SD_BUS_TYPE_STRING, value);
	values_close(v);
}

void values_open_entry(Values *v, const char *key, const char *type)
{
	values_open_pair(v, "sv", key);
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
	uint32_t n = sources->status.n_cpus;
	void *room = NULL;

	values_open_pair(v, "sat", event->name);
	if (v->error >= 0)
		v->error = sd_bus_message_append_array_space(v->message, SD_BUS_TYPE_UINT64,
							     n * sizeof(uint64_t), &room);
	for (uint32_t cpu = 0; room && cpu < n; cpu++)
		((uint64_t *)room)[cpu] = phase_range_rise(
			phases, sources->status.phase, counts[cpu].phase_end, counts[cpu].value);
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
