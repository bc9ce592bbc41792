/* SPDX-License-Identifier: GPL-2.0 */
#include "history/boot-record.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "history/gzip.h"
#include "history/record-format.h"
#include "history/record-text.h"

static uint64_t stamp_of(const struct stat *st)
{
	const uint64_t facts[] = { st->st_ino, st->st_size, st->st_mtim.tv_sec,
				   st->st_mtim.tv_nsec };

	return S_ISREG(st->st_mode) ? hash_bytes(facts, sizeof(facts)) | 1 : 0;
}

static int load(const char *path, BootRecordPart part, BootRecord **out, Why *why)
{
	CLEANUP(boot_record_freep) BootRecord *record = calloc(1, sizeof(*record));
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(closep) int fd = -1;
	struct stat st;
	int r;

	if (record)
		record->path = strdup(path);
	if (!record || !record->path)
		return why_set_errno(why, -ENOMEM);

	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0 || fstat(fd, &st) < 0)
		return why_set_errno(why, negative_errno());
	if (S_ISDIR(st.st_mode))
		return why_set(why, -EISDIR, "it is a folder");

	/* A pipe cannot be read again for the rest. */
	record->stamp = stamp_of(&st);
	record->part = record->stamp ? part : BOOT_RECORD_ALL;

	r = gzip_read(TAKE_FD(fd), RECORD_MAX_SIZE, &text, why);
	if (r >= 0)
		r = record_text_parse(&text, r > 0, record->part, &record->json, why);
	if (r < 0)
		return r;

	*out = TAKE_PTR(record);
	return 0;
}

static const char *advice_for(int error)
{
	switch (error) {
	case -EACCES:
		return " Run as root, or use a copy that you may read.";
	case -EISDIR:
		return " Name a record in it, or give it with -D.";
	case -EPROTONOSUPPORT:
		return " Use a newer pevctl.";
	case -EBADMSG:
	case -EFBIG:
	case -E2BIG:
		return " Replace it with a good copy, or remove it.";
	default:
		return "";
	}
}

int boot_record_read(const char *path, BootRecordPart part, BootRecord **out)
{
	Why why;
	int r = load(path, part, out, &why);

	return r < 0 ? log_error(r, "Cannot read %s: %s.%s", path, why.text, advice_for(r)) : 0;
}

int boot_record_read_or_skip(const char *path, BootRecordPart part, BootRecord **out)
{
	Why why;
	int r = load(path, part, out, &why);

	if (r < 0)
		log_warning("Skipping %s: %s.%s", path, why.text, advice_for(r));
	return r;
}

bool boot_record_can_be_read(const char *path)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	Why why;

	return load(path, BOOT_RECORD_OWNERS, &record, &why) == 0;
}

void boot_record_warn_of(const char *path)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;

	if (boot_record_read_or_skip(path, BOOT_RECORD_ALL, &record) == 0)
		log_warning("Skipping %s: it changed while it was being read.", path);
}

int boot_record_need(BootRecord *record, BootRecordPart part)
{
	CLEANUP(boot_record_freep) BootRecord *more = NULL;
	int r;

	if (record->part >= part)
		return 0;

	r = boot_record_read(record->path, part, &more);
	if (!more)
		return r;
	if (more->stamp != record->stamp)
		return log_error(-ESTALE, "%s changed while it was being read. Try again.",
				 record->path);

	json_object_object_foreach(more->json, key, value)
		if (record_format_part(key) > record->part)
			json_share(record->json, key, value);

	record->part = part;
	return 0;
}

void boot_record_forget(BootRecord *record, BootRecordPart part)
{
	if (record->part <= part || !record->stamp)
		return;

	record_text_trim(record->json, part);
	record->part = part;
}

int boot_record_write(json_object *json, const char *path)
{
	CLEANUP(buffer_clear) Buffer packed = {};
	bool is_stdout = streq(path, "-");
	int r = record_text_pack(json, &packed);

	if (r < 0)
		return r;

	r = is_stdout ? file_write_fd(STDOUT_FILENO, packed.data, packed.size) :
			file_replace(path, packed.data, packed.size);
	if (r == 0 || (r == -EPIPE && is_stdout))
		return 0;

	return log_error_errno(r, "Cannot write %s", is_stdout ? "the output" : path);
}

BootRecord *boot_record_free(BootRecord *record)
{
	if (!record)
		return NULL;

	json_object_put(record->json);
	free(record->path);
	free(record);
	return NULL;
}

json_object *boot_record_phase(const BootRecord *record, Phase phase)
{
	json_object *phases = json_get(record->json, "phases");

	for (size_t i = 0; i < json_length(phases); i++)
		if (streq(json_string(json_at(phases, i), "name"), phase_name(phase)))
			return json_at(phases, i);

	return NULL;
}

uint64_t boot_record_duration(const BootRecord *record)
{
	json_object *phases = json_get(record->json, "phases");
	size_t n = json_length(phases);

	if (n == 0)
		return 0;

	return json_signed(json_at(phases, n - 1), "end_ns") -
	       json_signed(json_at(phases, 0), "start_ns");
}

int64_t boot_record_count(const BootRecord *record, const char *event, PhaseRange phases)
{
	json_object *counts = json_get(json_get(json_get(record->json, "events"), event), "counts");
	bool counted = false;
	int64_t total = 0;

	for (Phase phase = phases.first; phase <= phases.last && phase < N_BOOT_PHASES; phase++) {
		json_object *per_cpu = json_get(counts, phase_name(phase));

		counted = counted || per_cpu;
		for (size_t cpu = 0; cpu < json_length(per_cpu); cpu++)
			total += number_at(per_cpu, cpu);
	}

	return counted ? total : -1;
}

Share boot_record_sum_shares(json_object *shares, PhaseRange phases)
{
	Share sum = {};

	for (Phase phase = phases.first; phase <= phases.last; phase++) {
		json_object *pair = json_get(shares, phase_name(phase));

		sum.enabled += json_object_get_uint64(json_at(pair, 0));
		sum.running += json_object_get_uint64(json_at(pair, 1));
	}

	return sum;
}

Share boot_record_share(const BootRecord *record, const char *event, PhaseRange phases)
{
	phases.last = MIN(phases.last, PHASE_USERSPACE);
	return boot_record_sum_shares(
		json_get(json_get(json_get(record->json, "events"), event), "shares"), phases);
}

const char *boot_record_module_of(json_object *initcall)
{
	if (json_get(initcall, "module"))
		return json_string(initcall, "module");

	/* Once init runs there are only modules' initcalls, even if the load itself was missed. */
	return streq(json_string(initcall, "phase"), phase_name(PHASE_KERNEL)) ?
		       NULL :
		       json_string(initcall, "name");
}
