/* SPDX-License-Identifier: GPL-2.0 */
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "check/check.h"
#include "cli/metrics.h"
#include "history/parse.h"

/* A check reads the whole history, which is too much for every minute. */
#define CACHE_NAME "verdict.json"
#define MAX_CACHE_SIZE (16 << 20)

/* clang-format off */
static const Family
	phase_time = { "boot_phase_duration_seconds", "How long a phase of this boot took." },
	finished = { "boot_finished", "Whether this boot had finished when it was recorded." },
	verdict = { "check_verdict", "Whether this is the verdict of pevctl check on this boot." },
	findings = { "check_findings", "The findings of that check." },
	largest = { "check_largest_finding_info", "What the largest of them blames." };
/* clang-format on */

/* On a stock kernel it is unknown when the kernel phase ended, and so when the next began. */
static void add_live_phases(json_object *families, json_object *ends)
{
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++) {
		json_object *start = phase > 0 ? json_get(ends, phase_name(phase - 1)) : NULL;
		uint64_t end = json_number(ends, phase_name(phase));

		if ((start || phase == 0) && end > json_object_get_uint64(start))
			families_add(families, &phase_time, LABELS("phase", phase_name(phase)),
				     end - json_object_get_uint64(start));
	}
}

static void add_recorded_phases(json_object *families, const BootRecord *record)
{
	json_object *phases = json_get(record->json, "phases");
	bool is_finished = streq(json_string(record->json, "end"), "finished");

	/* The last phase of an unfinished boot was cut, so its length is unknown. */
	for (size_t i = 0; i + !is_finished < json_length(phases); i++) {
		json_object *phase = json_at(phases, i);

		families_add(families, &phase_time, LABELS("phase", json_string(phase, "name")),
			     json_signed(phase, "end_ns") - json_signed(phase, "start_ns"));
	}

	families_add(families, &finished, NULL, is_finished);
}

/* What a kept verdict holds for. */
static void put_key(const BootRecord *record, const Settings *settings, Buffer *out)
{
	struct stat st = {};

	(void)stat(record->path, &st);
	buffer_printf(out, "%s %s %jd.%ld %u", PEVD_VERSION, json_string(record->json, "boot_id"),
		      (intmax_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec, settings->baseline_boots);

	/* pevctl accept writes there. */
	if (stat(BOOTS_DIR "/" KEPT_FOLDER, &st) == 0)
		buffer_printf(out, " %jd.%ld", (intmax_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec);
	for (const Budget *b = settings->budgets; b < settings->budgets + settings->n_budgets; b++)
		buffer_printf(out, " %d:%s:%ju", b->kind, b->pattern, (uintmax_t)b->limit);
}

static json_object *recall(const char *path, const char *key)
{
	CLEANUP(json_object_putp) json_object *kept = NULL;
	CLEANUP(buffer_clear) Buffer file = {};
	CLEANUP(freep) char *text = text_escape(key);
	Why why;

	if (!text || file_read_at_most(AT_FDCWD, path, MAX_CACHE_SIZE, &file) < 0 ||
	    parse_untrusted((const char *)file.data, file.size, &kept, &why) < 0 ||
	    !streq(json_string(kept, "key"), text) ||
	    !json_object_is_type(json_get(kept, "findings"), json_type_array))
		return NULL;

	return TAKE_PTR(kept);
}

static void keep(const char *path, const char *key, json_object *result)
{
	const char *text;
	int r;

	json_set_string(result, "key", key);
	text = json_object_to_json_string(result);
	r = file_replace(path, text, strlen(text));
	if (r < 0)
		log_warning_errno(r, "Cannot keep the verdict in %s", path);
}

static json_object *check_running_boot(const BootRecord *record)
{
	CLEANUP(comparison_clear) Comparison comparison = {};
	CLEANUP(settings_clear) Settings settings = {};
	CLEANUP(buffer_clear) Buffer key = {};
	const char *folder = getenv("PEVD_METRICS_CACHE");
	json_object *result = NULL;
	char path[PATH_MAX];
	bool is_kept;

	/* pevd has warned of what is wrong in them. */
	if (settings_read(NULL, &settings) < 0)
		return NULL;

	put_key(record, &settings, &key);
	is_kept = folder && folder[0] && !key.error;
	if (is_kept) {
		snprintf(path, sizeof(path), "%s/" CACHE_NAME, folder);
		result = recall(path, (const char *)key.data);
	}
	if (result)
		return result;

	if (comparison_select(&comparison, (char *const[]){ NULL }, NULL, NULL) < 0 ||
	    check_run(&comparison, &settings, &result) < 0)
		return NULL;

	if (is_kept)
		keep(path, (const char *)key.data, result);
	return result;
}

static void add_verdict(json_object *families, json_object *result)
{
	static const char *const verdicts[] = { "pass", "regression", "inconclusive" };
	json_object *list = json_get(result, "findings"), *first = json_at(list, 0);

	for (size_t i = 0; i < ELEMENTSOF(verdicts); i++)
		families_add(families, &verdict, LABELS("verdict", verdicts[i]),
			     streq(json_string(result, "verdict"), verdicts[i]));

	families_add(families, &findings, NULL, json_length(list));
	if (first)
		families_add(families, &largest,
			     LABELS("culprit", json_string(first, "culprit"), "metric",
				    json_string(first, "metric")),
			     1);
}

void families_add_boot(json_object *families, json_object *snapshot)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	CLEANUP(json_object_putp) json_object *result = NULL;

	/* A group that may ask pevd still may not read the records. */
	if ((access(BOOTS_DIR, R_OK) < 0 && errno == EACCES) ||
	    boots_find(NULL, json_string(snapshot, "BootId"), BOOT_RECORD_HEAD, &record) != 0) {
		add_live_phases(families, json_get(snapshot, "PhaseEndNs"));
		return;
	}

	add_recorded_phases(families, record);
	result = check_running_boot(record);
	if (result)
		add_verdict(families, result);
}
