/* SPDX-License-Identifier: GPL-2.0 */
#include "path/path.h"

#include "base/log.h"
#include "model/boot-request.h"

static int refuse(const Boot *boot)
{
	const char *reason = boot_unavailable(boot, WAITS_NAME);

	if (reason)
		return log_error(-ENODATA, "That boot's waits were not recorded: %s.", reason);

	return log_error(
		-ENODATA,
		"That boot's record has no waits: it is an older pevd's, was made too late, or had Waits=no. pevctl blame shows who was starting.");
}

bool path_can_be_found(const Boot *boot)
{
	return known(boot->wait_span.since) && known(boot->wait_span.until) &&
	       boot->waits.actors.n > 0 && boot->phases.n > 0;
}

int path_find(Path *p, const Boot *boot, const char *until)
{
	int r;

	*p = (Path){ .shares = TABLE_OF(PathShare) };
	if (!path_can_be_found(boot))
		return refuse(boot);

	r = graph_build(&p->graph, boot);
	if (r == -EBADMSG)
		return log_error(
			r, "That boot's record is damaged: a slice of its waits is malformed.");
	if (r < 0)
		return log_oom();

	p->start = boot->phases.items->start;
	r = path_set_goal(p, until);
	if (r < 0)
		return r;

	path_walk(p);
	return p->graph.arena.error ? log_oom() : 0;
}

void path_clear(Path *p)
{
	graph_clear(&p->graph);
	table_clear(&p->shares);
}

int64_t path_time_before_log(const Path *p)
{
	const Step *first = list_first(p->steps);

	return first && first->state == STEP_UNKNOWN ?
		       MIN(MAX(p->graph.boot->wait_span.since - p->start, 0), first->duration) :
		       0;
}
