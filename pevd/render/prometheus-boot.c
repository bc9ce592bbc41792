/* SPDX-License-Identifier: GPL-2.0 */
#include "render/prometheus.h"

/* clang-format off */
static const Family
	phase_time = { "boot_phase_duration_seconds", "How long a phase of this boot took." },
	outer_time = { "boot_outer_phase_duration_seconds", "How long the firmware or the loader took before this boot." },
	finished = { "boot_finished", "Whether this boot had finished when it was recorded." },
	soft_reboots = { "boot_soft_reboot_number", "Which of its kernel's soft reboots this boot is." },
	verdict = { "check_verdict", "Whether this is the verdict of pevctl check on this boot." },
	findings = { "check_findings", "The findings of that check." },
	largest = { "check_largest_finding_info", "What the largest of them blames." };
/* clang-format on */

/* On a stock kernel it is unknown when the kernel phase ended, and so when the next began. */
void exposition_add_live_phases(Exposition *e, const Snapshot *s)
{
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++) {
		int64_t start = phase > 0 ? s->phase_end[phase - 1] : 0;

		if (known(start) && s->phase_end[phase] > start)
			exposition_add(e, &phase_time, LABELS("phase", phase_name(phase)),
				       s->phase_end[phase] - start);
	}
}

void exposition_add_boot(Exposition *e, const Boot *boot)
{
	/* The last phase of an unfinished boot was cut, so its length is unknown. */
	FOR_EACH(phase, boot->phases)
		if (boot->end == END_FINISHED || phase != list_last(boot->phases))
			exposition_add(e, &phase_time, LABELS("phase", phase_name(phase->phase)),
				       phase->end - phase->start);

	for (OuterPhase phase = 0; phase <= OUTER_LOADER; phase++)
		if (known(boot_outer_length(boot, phase)))
			exposition_add(e, &outer_time, LABELS("phase", outer_phase_names[phase]),
				       boot_outer_length(boot, phase));

	exposition_add(e, &finished, NULL, boot->end == END_FINISHED);
	if (boot->soft_reboot.is_known)
		exposition_add(e, &soft_reboots, NULL, boot->soft_reboot.number);
}

void exposition_add_brief(Exposition *e, const Brief *brief)
{
	for (Outcome outcome = 0; outcome < N_OUTCOMES; outcome++)
		exposition_add(e, &verdict, LABELS("verdict", outcome_name(outcome)),
			       brief->outcome == outcome);

	exposition_add(e, &findings, NULL, (int64_t)brief->n_findings);
	if (brief->culprit)
		exposition_add(e, &largest,
			       LABELS("culprit", brief->culprit, "metric", brief->metric), 1);
}
