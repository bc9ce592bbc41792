/* SPDX-License-Identifier: GPL-2.0 */
#include "paths.h"

#include "fuzz.h"

static void require_recorded(const Boot *boot, const Step *step)
{
	FOR_EACH(gap, boot->waits.gaps)
		require(MAX(gap->start, step->start) >=
			MIN(gap->end, step->start + step->duration));
}

static void require_unbroken_steps(Path *p)
{
	int64_t time = p->start, unknown = 0;

	FOR_EACH(step, p->steps) {
		StepWords words = path_step_words(p, step);

		require(step->start == time && step->duration > 0);
		require((step->state == STEP_UNKNOWN) == (step->position < 0));
		require_text(words.reason);
		time += step->duration;
		if (step->state == STEP_UNKNOWN) {
			unknown += step->duration;
			continue;
		}

		require((size_t)step->position < p->causes.n);
		require(p->causes.items[step->position].id == step->cause);
		require_recorded(p->graph.boot, step);
	}

	require(time == p->end && unknown == p->unexplained);
}

void require_sound_path(Path *p)
{
	int64_t total = p->unexplained;

	require(path_find_savings(p, 0) == 0);
	require_unbroken_steps(p);
	FOR_EACH(cause, p->causes) {
		require(cause->time > 0 &&
			(cause == p->causes.items || cause->time <= cause[-1].time));
		require(!known(cause->saving) ||
			(cause->saving >= 0 && cause->saving <= p->end - p->start));
		require_text(path_cause_name(p, cause));
		require_text(path_cause_text(p, cause));
		total += cause->time;
	}

	require(total == p->end - p->start);
}

void require_sound_shutdown(const Boot *boot)
{
	CLEANUP(stop_path_clear) StopPath p = {};
	int64_t time = boot->shutdown.start, length = boot->shutdown.end - time;

	require(stop_path_find(&p, boot, SIZE_MAX) == 0);
	FOR_EACH(step, p.steps) {
		require(step->start == time && step->duration > 0);
		require(step->position < (int64_t)p.causes.n);
		time += step->duration;
	}
	require(time == boot->shutdown.end);

	time = p.unexplained;
	FOR_EACH(cause, p.causes) {
		require(!known(cause->saving) || (cause->saving >= 0 && cause->saving <= length));
		require_text(stop_node_words(&p, cause->node).text);
		time += cause->time;
	}
	require(time == length);
}
