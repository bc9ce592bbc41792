/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "collect/rare-log.h"
#include "kernel/decoder.h"
#include "model/ranking.h"
#include "sources/sources.h"

/* Appends to a message. It remembers the first failure and does nothing after that. */
typedef struct Values {
	sd_bus_message *message;
	int error;
} Values;

void values_fail(Values *v, int error);
void values_add(Values *v, const char *types, ...);
void values_open(Values *v, char type, const char *contents);
void values_close(Values *v);

/* For the many entries of a Snapshot's maps: these spare sd-bus the parsing of a signature. */
void values_open_pair(Values *v, const char *types, const char *key);
void values_add_number(Values *v, const char *key, uint64_t value);
void values_add_text(Values *v, const char *key, const char *value);

/* One entry of an a{sv}: with a plain value, or open until values_close_entry(). */
#define values_add_entry(v, key, type, ...) values_add(v, "{sv}", key, type, __VA_ARGS__)
void values_open_entry(Values *v, const char *key, const char *type);
void values_close_entry(Values *v);

/* au */
void values_add_online_cpus(Values *v);
/* {sat}: the event's name, and how far it rose within the phases on each CPU, as just read. */
void values_add_per_cpu(Values *v, const Sources *sources, const PmuEvent *event,
			PhaseRange phases);
/* a(st); sorts the ranking. */
void values_add_ranking(Values *v, Ranking *ranking, uint32_t limit);
/* stua{sv} */
void values_add_hit(Values *v, const PmuEvent *event, const Decoder *decoder, const RareHit *hit);

/* A method's reply. It is sent, or the first failure returned, by values_send(). */
Values values_new_reply(sd_bus_message *call);
int values_send(Values *v);
