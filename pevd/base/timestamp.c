/* SPDX-License-Identifier: GPL-2.0 */
/* libsystemd does not export its parser of times, so this one follows systemd.time(7). */
#include "base/timestamp.h"

#include <ctype.h>
#include <limits.h>
#include <time.h>

#include "base/span.h"

#define BLANKS " \t\n"
#define MAX_LENGTH 255
#define SEC_PER_DAY (24L * 60 * 60)
#define NSEC_PER_USEC 1000

#define NO_TIME \
	"it is no time such as 03:10, \"2026-12-30 03:10\", yesterday, -1h or \"2 hours ago\""

typedef struct Parser {
	const char *at; /* what is left of the text */
	const char *why;

	/* The clock's reading, in no zone. */
	struct tm tm;
	int64_t fraction_ns;
	int weekday; /* or -1 */
} Parser;

static int refuse(Parser *p, const char *why)
{
	p->why = why;
	return -EINVAL;
}

static void skip_blanks(Parser *p)
{
	p->at += strspn(p->at, BLANKS);
}

static bool take_word(Parser *p, const char *word, size_t length)
{
	if (strncasecmp(p->at, word, length) != 0 || isalpha((uint8_t)p->at[length]))
		return false;

	p->at += length;
	skip_blanks(p);
	return true;
}

static bool take_char(Parser *p, char c)
{
	return tolower((uint8_t)*p->at) == c && p->at++;
}

/* Returns how many digits it has taken. */
static int take_number(Parser *p, int max_digits, int *out)
{
	int n = 0;

	for (*out = 0; n < max_digits && isdigit((uint8_t)*p->at); n++)
		*out = *out * 10 + *p->at++ - '0';

	return n;
}

static void take_weekday(Parser *p)
{
	static const char *const names[] = { "Sunday",	 "Monday", "Tuesday", "Wednesday",
					     "Thursday", "Friday", "Saturday" };

	for (int i = 0; i < (int)ELEMENTSOF(names) && p->weekday < 0; i++)
		if (take_word(p, names[i], strlen(names[i])) || take_word(p, names[i], 3))
			p->weekday = i;
}

/* Returns 1 if the text has a day. It stays today if not. */
static int take_day(Parser *p)
{
	static const char *const words[] = { "yesterday", "today", "tomorrow" };
	int year, month, day, digits;
	struct tm checked;

	for (int i = 0; i < (int)ELEMENTSOF(words); i++)
		if (take_word(p, words[i], strlen(words[i]))) {
			p->tm.tm_mday += i - 1;
			return 1;
		}

	if (p->at[strspn(p->at, "0123456789")] != '-')
		return 0;

	digits = take_number(p, 4, &year);
	if ((digits != 2 && digits != 4) || !take_char(p, '-') || !take_number(p, 2, &month) ||
	    !take_char(p, '-') || !take_number(p, 2, &day) || isdigit((uint8_t)*p->at))
		return refuse(p, "a date is written as YEAR-MONTH-DAY");
	if (digits == 2)
		year += year < 69 ? 2000 : 1900;

	checked = p->tm =
		(struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	timegm(&checked);
	if (checked.tm_mon != month - 1 || checked.tm_mday != day)
		return refuse(p, "there is no such date");

	if (!isdigit((uint8_t)p->at[*p->at != '\0']) || !take_char(p, 't'))
		skip_blanks(p);
	return 1;
}

/* Returns 1 if the text has a time of day. It stays midnight if not. */
static int take_time(Parser *p)
{
	struct tm *tm = &p->tm;

	if (!take_number(p, 2, &tm->tm_hour))
		return 0;
	if (!take_char(p, ':') || !take_number(p, 2, &tm->tm_min))
		return refuse(p, NO_TIME);

	if (take_char(p, ':')) {
		if (!take_number(p, 2, &tm->tm_sec))
			return refuse(p, NO_TIME);
		if (*p->at == '.' && isdigit((uint8_t)p->at[1]))
			for (int64_t unit = NSEC_PER_SEC / 10; isdigit((uint8_t)(*++p->at));
			     unit /= 10)
				p->fraction_ns += (*p->at - '0') * unit;
	}

	/* As in strptime(), which allows for two leap seconds. */
	if (tm->tm_hour > 23 || tm->tm_min > 59 || tm->tm_sec > 61)
		return refuse(p, "there is no such time of day");

	return 1;
}

/* "Z", "UTC", "+02", "+0200" or "+02:00", and nothing after it. In seconds east of UTC. */
static bool parse_offset(const char *text, long *out)
{
	Parser p = { .at = text + 1 };
	int hours, minutes = 0;

	*out = 0;
	if (strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0)
		return true;
	if ((*text != '+' && *text != '-') || take_number(&p, 2, &hours) != 2)
		return false;
	if ((take_char(&p, ':') || *p.at) && take_number(&p, 2, &minutes) != 2)
		return false;

	*out = (*text == '-' ? -60L : 60L) * (hours * 60 + minutes);
	return !*p.at && hours < 24 && minutes < 60;
}

/* The C library takes any name that it cannot find for UTC. */
static bool is_known_zone(const char *name)
{
	CLEANUP(fclosep) FILE *file = NULL;
	char path[PATH_MAX], magic[4];

	snprintf(path, sizeof(path), "%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", name);
	file = isalpha((uint8_t)*name) && !strchr(name, '.') ? fopen(path, "re") : NULL;

	return file && fread(magic, sizeof(magic), 1, file) == 1 && memcmp(magic, "TZif", 4) == 0;
}

static long offset_at(time_t time)
{
	struct tm tm = {};

	localtime_r(&time, &tm);
	return tm.tm_gmtoff;
}

/* A reading that the clock skipped counts on from before the change, as it does for systemd. */
static void find_local(time_t reading, time_t found[2])
{
	long before = offset_at(reading - SEC_PER_DAY), after = offset_at(reading + SEC_PER_DAY);
	bool is_before = offset_at(reading - before) == before;
	bool is_after = offset_at(reading - after) == after;

	found[0] = reading - (is_after && !is_before ? after : before);
	found[1] = is_after ? reading - after : found[0];
}

static int64_t to_ns(time_t seconds, int64_t fraction_ns)
{
	return seconds >= (time_t)(INT64_MAX / NSEC_PER_SEC) ?
		       INT64_MAX :
		       seconds * (int64_t)NSEC_PER_SEC + fraction_ns;
}

/* The zone is a fixed `offset`, or else the local one, where `is_dst` is as for mktime(). */
static int parse_reading(Parser *p, time_t now, const long *offset, int is_dst, Timestamp *out)
{
	time_t today = now + (offset ? *offset : offset_at(now)), reading, found[2];
	int has_day, has_time;

	today -= today % SEC_PER_DAY;
	gmtime_r(&today, &p->tm);

	take_weekday(p);
	has_day = take_day(p);
	has_time = has_day < 0 ? has_day : take_time(p);
	if (has_time < 0)
		return has_time;
	if (!has_day && !has_time)
		return refuse(p, p->weekday < 0 ? NO_TIME : "a weekday needs its date");
	if (*p->at)
		return refuse(p, "it ends in something that is no time zone known here");

	reading = timegm(&p->tm);
	if (p->weekday >= 0 && p->weekday != p->tm.tm_wday)
		return refuse(p, has_day ?
					 "that date is on another day of the week" :
					 "today is another day of the week, so give the date too");

	p->tm.tm_isdst = is_dst;
	if (offset || is_dst >= 0)
		found[0] = found[1] = offset ? reading - *offset : mktime(&p->tm);
	else
		find_local(reading, found);
	if (found[0] < 0)
		return refuse(p, "it is before 1970");

	*out = (Timestamp){ to_ns(found[0], p->fraction_ns), to_ns(found[1], p->fraction_ns) };
	return 0;
}

static int parse_in_zone(Parser *p, time_t now, const char *zone, Timestamp *out)
{
	const char *setting = getenv("TZ");
	CLEANUP(freep) char *old = setting ? strdup(setting) : NULL;
	int r;

	if ((setting && !old) || setenv("TZ", zone, true) < 0)
		return refuse(p, "there is no memory");

	tzset();
	r = parse_reading(p, now, NULL, -1, out);
	if ((old ? setenv("TZ", old, true) : unsetenv("TZ")) < 0)
		r = refuse(p, "there is no memory");

	tzset();
	return r;
}

/* Ends the text before `end`, and before the blanks there. */
static void cut(const char *text, char *end)
{
	while (end > text && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
}

static int parse_absolute(Parser *p, char *text, time_t now, Timestamp *out)
{
	char *blank = strrchr(text, ' '), *colon = strchr(text, ':');
	char *zone = blank ? blank + 1 : NULL;
	char *attached = colon ? colon + strspn(colon, "0123456789:.") : NULL;
	long offset;

	tzset();
	if (zone && parse_offset(zone, &offset)) {
		cut(text, blank);
		return parse_reading(p, now, &offset, -1, out);
	}
	if (attached && *attached && parse_offset(attached, &offset)) {
		cut(text, attached);
		return parse_reading(p, now, &offset, -1, out);
	}

	for (int is_dst = 0; zone && is_dst < 2; is_dst++)
		if (strcasecmp(zone, tzname[is_dst]) == 0) {
			cut(text, blank);
			return parse_reading(p, now, NULL, is_dst, out);
		}

	if (zone && is_known_zone(zone)) {
		cut(text, blank);
		return parse_in_zone(p, now, zone, out);
	}

	return parse_reading(p, now, NULL, -1, out);
}

static int parse_relative(Parser *p, const char *span, int64_t from, int sign, Timestamp *out)
{
	uint64_t ns = INT64_MAX;
	int r = span_parse_calendar(span + strspn(span, BLANKS), &ns);

	if (r < 0 && r != -ERANGE)
		return refuse(p, "it has no span such as 90s, 5min or \"1h 30min\"");

	/* A double does not hold the nanoseconds since 1970. */
	if (r == 0)
		ns = (ns + NSEC_PER_USEC / 2) / NSEC_PER_USEC * NSEC_PER_USEC;

	out->first = out->last = sign < 0 ? MAX(from - (int64_t)ns, 0) :
					    (int64_t)MIN(from + ns, (uint64_t)INT64_MAX);
	return 0;
}

static int parse(Parser *p, char *text, int64_t now, Timestamp *out)
{
	char *last = strrchr(text, ' ');

	if (strcasecmp(text, "now") == 0)
		return parse_relative(p, "0", now, 1, out);
	if (strcasecmp(text, "epoch") == 0)
		return parse_relative(p, "0", 0, 1, out);
	if (*text == '@')
		return parse_relative(p, text + 1, 0, 1, out);
	if (*text == '+' || *text == '-')
		return parse_relative(p, text + 1, now, *text == '+' ? 1 : -1, out);

	if (last && (strcasecmp(last, " ago") == 0 || strcasecmp(last, " left") == 0)) {
		int sign = strcasecmp(last, " left") == 0 ? 1 : -1;

		cut(text, last);
		return parse_relative(p, text, now, sign, out);
	}

	return parse_absolute(p, text, now / (int64_t)NSEC_PER_SEC, out);
}

int timestamp_parse(const char *text, int64_t now, Timestamp *out, const char **why)
{
	char copy[MAX_LENGTH + 1];
	Parser p = { .at = copy, .weekday = -1 };
	int r;

	if (snprintf(copy, sizeof(copy), "%s", text + strspn(text, BLANKS)) > MAX_LENGTH) {
		r = refuse(&p, NO_TIME);
	} else {
		cut(copy, copy + strlen(copy));
		r = parse(&p, copy, now, out);
	}

	*why = p.why;
	return r;
}
