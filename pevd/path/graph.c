/* SPDX-License-Identifier: GPL-2.0 */
#include "path/graph.h"

int graph_build(Graph *g, const Boot *boot)
{
	const BootWaits *waits = &boot->waits;
	int r;

	*g = (Graph){ .boot = boot, .causes = TABLE_OF(CauseKey) };
	pool_init(&g->names);
	g->until = graph_time(g, boot->wait_span.until);
	g->roles = calloc(waits->actors.n + 1, sizeof(*g->roles));
	g->sleep_kinds = calloc(waits->stacks.n + 1, sizeof(*g->sleep_kinds));
	if (!g->roles || !g->sleep_kinds || pool_add(&g->names, "") < 0 ||
	    table_add(&g->causes, &(CauseKey){}) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < waits->stacks.n; i++)
		g->sleep_kinds[i + 1] = sleep_kind_of(waits->stacks.items[i]);

	graph_cast_roles(g);
	graph_list_jobs(g);
	r = g->arena.error ?: graph_load_nodes(g);
	if (r < 0)
		return r;

	graph_link_nodes(g);
	graph_link_jobs(g);
	graph_link_waiters(g);
	graph_name_causes(g);
	return g->arena.error;
}

void graph_clear(Graph *g)
{
	arena_clear(&g->arena);
	pool_clear(&g->names);
	table_clear(&g->last_jobs);
	table_clear(&g->causes);
	free(g->roles);
	free(g->sleep_kinds);
	free(g->nodes);
	free(g->scratch);
}
