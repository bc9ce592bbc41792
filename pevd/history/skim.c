/* SPDX-License-Identifier: GPL-2.0 */
#include "history/skim.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "history/record-format.h"
#include "history/record-text.h"

#define READ_SIZE 4096
#define BUFFER_SIZE 2048
#define MAX_KEY 32
/* Records shrink to about a quarter. */
#define MAX_RATIO 32

DEFINE_CLEANUP(gzFile, gzclose)

/* In a layout that is not pevd's, the rest can be left only once all of these have been seen. */
static const char *const keys_in_use[] = {
	"format", "version", "number", "boot_id", "machine_id", "hostname", "realtime_ns", "end",
	"mode",	  "system",  "phases", "events",  "off_cpu",	"faults",   "initcalls",   "units",
};

/* Splits the text into the object's members, and copies those that are wanted. */
typedef struct Skimmer {
	BootRecordPart part;
	Buffer text, kept;
	size_t at, member; /* in `text`: where it reads, and where the member began */
	unsigned int depth, n_newlines;
	bool in_string, escaped, has_key, is_wanted, done;
	uint32_t seen; /* a bit for each of keys_in_use */
} Skimmer;

static void skimmer_clear(Skimmer *s)
{
	buffer_clear(&s->text);
	buffer_clear(&s->kept);
}

static bool has_seen_all(const Skimmer *s)
{
	for (size_t i = 0; i < ELEMENTSOF(keys_in_use); i++)
		if (record_format_part(keys_in_use[i]) <= s->part && !(s->seen & 1U << i))
			return false;

	return true;
}

static void take_key(Skimmer *s)
{
	const char *start = (const char *)s->text.data + s->member;
	size_t length = s->at - s->member;
	const char *quote = memchr(start, '"', length);
	char key[MAX_KEY] = "";

	if (quote)
		memcpy(key, quote + 1, MIN((size_t)(start + length - quote - 1), sizeof(key) - 1));
	key[strcspn(key, "\"")] = '\0';

	for (size_t i = 0; i < ELEMENTSOF(keys_in_use); i++)
		if (streq(key, keys_in_use[i]))
			s->seen |= 1U << i;

	s->has_key = true;
	s->is_wanted = record_format_part(key) <= s->part;
	s->done = !s->is_wanted &&
		  (has_seen_all(s) || (s->n_newlines == s->part + 1 && start[0] == '\n' &&
				       record_format_part(key) == s->part + 1));
}

static void end_member(Skimmer *s)
{
	if (s->is_wanted || !s->has_key) {
		buffer_put(&s->kept, s->kept.size > 0 ? "," : "{", 1);
		buffer_put(&s->kept, s->text.data + s->member, s->at - s->member);
	}

	s->member = s->at + 1;
	s->has_key = false;
}

static void scan(Skimmer *s)
{
	for (; s->at < s->text.size && !s->done; s->at++) {
		uint8_t c = s->text.data[s->at];

		if (s->in_string) {
			s->in_string = s->escaped || c != '"';
			s->escaped = !s->escaped && c == '\\';
		} else if (c == '"') {
			s->in_string = true;
		} else if (c == '\n') {
			s->n_newlines++;
		} else if (c == '{' || c == '[') {
			if (s->depth++ == 0)
				s->member = s->at + 1;
		} else if (c == '}' || c == ']') {
			s->done = s->depth-- <= 1;
			if (s->depth == 0)
				end_member(s);
		} else if (s->depth == 1 && c == ':' && !s->has_key) {
			take_key(s);
		} else if (s->depth == 1 && c == ',') {
			end_member(s);
		}
	}
}

/* gzip ends in the length of the text. A file that is cut short has any four bytes there. */
static bool seems_whole(int fd)
{
	uint32_t length;
	uint8_t magic;
	struct stat st;

	return fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && pread(fd, &magic, 1, 0) == 1 &&
	       magic == 0x1f &&
	       pread(fd, &length, sizeof(length), st.st_size - 4) == sizeof(length) &&
	       le32toh(length) >= st.st_size / 2 && le32toh(length) / MAX_RATIO <= st.st_size;
}

static int read_members(const char *path, Skimmer *s)
{
	CLEANUP(gzclosep) gzFile file = NULL;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), status = Z_OK;
	bool is_gzip, may_stop;

	if (fd < 0)
		return negative_errno();

	may_stop = seems_whole(fd);
	file = gzdopen(fd, "r");
	if (!file) {
		close(fd);
		return -ENOMEM;
	}

	gzbuffer(file, BUFFER_SIZE);
	is_gzip = !gzdirect(file);
	while (!s->done || (is_gzip && !may_stop)) {
		uint8_t *room = buffer_extend(&s->text, READ_SIZE);
		int n = room ? gzread(file, room, READ_SIZE) : -1;

		if (n <= 0 || s->text.size > RECORD_MAX_SIZE) {
			gzerror(file, &status);
			return n == 0 && status == Z_OK && s->done ? 0 : -EBADMSG;
		}

		s->text.size -= READ_SIZE - n;
		scan(s);
	}

	return 0;
}

int boot_record_skim(const char *path, BootRecordPart part, BootRecord **out)
{
	CLEANUP(boot_record_freep) BootRecord *record = calloc(1, sizeof(*record));
	CLEANUP(skimmer_clear) Skimmer s = { .part = part };
	Why why;
	int r = record ? read_members(path, &s) : -ENOMEM;

	if (r < 0)
		return r;

	buffer_printf(&s.kept, "}");
	record->path = strdup(path);
	record->part = part;
	if (s.kept.error || !record->path)
		return -ENOMEM;

	r = record_text_parse(&s.kept, false, part, &record->json, &why);
	if (r < 0)
		return r;

	*out = TAKE_PTR(record);
	return 0;
}
