/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "config/settings.h"

/*
 * What this folder's files share while they read the settings. A function that finds fault with
 * the input adds a problem and returns -EINVAL, and reading goes on. A lack of memory is
 * remembered in `error`, and checked once at the end.
 */

typedef struct Loader Loader;

/* Of budgets, of events and of globs. Each new one is compared with all before it. */
#define LOADER_MAX_ITEMS 4096

typedef struct Key {
	const char *name;
	/* The value is trimmed and can be written to. An empty one asks for the default. */
	int (*set)(Loader *l, char *value);
	bool repeats;
} Key;

typedef struct Section {
	const char *name;
	const Key *keys; /* end in a zeroed one */
	/* Only for a section whose heading holds a name. */
	int (*begin)(Loader *l, char *name);
	void (*end)(Loader *l);
} Section;

/* The [Event NAME] that is being read. */
typedef struct EventDraft {
	EventSetting event;
	unsigned int given;
	bool disabled;
	size_t n_problems; /* before it began */
} EventDraft;

struct Loader {
	Settings *settings;
	int error;

	const char *file;
	unsigned int line;
	const char *key;
	EventDraft draft;
};

extern const Section daemon_section, history_section, check_section, budget_section, kernel_section,
	event_section;
extern const Settings settings_defaults;

/* About the current line, or another. */
#define loader_problem(l, ...) (loader_problem_at(l, (l)->file, (l)->line, __VA_ARGS__), -EINVAL)
void loader_problem_at(Loader *l, const char *file, unsigned int line, const char *format, ...)
	PRINTF(4, 5);

/* For a list that is about to grow. Returns -EINVAL, and adds a problem, if it is full. */
int loader_check_room(Loader *l, size_t n, const char *what);

/* NULL for NULL, and after a failure. */
char *loader_copy(Loader *l, const char *s);

/* Evaluates to a new, zeroed last item of the array, or to NULL. */
#define LOADER_APPEND(l, array, n)                                                               \
	({                                                                                       \
		__typeof__(array) items_ = reallocarray(array, (n) + 1, sizeof(*(array)));       \
		if (items_)                                                                      \
			(array) = items_;                                                        \
		else                                                                             \
			(l)->error = -ENOMEM;                                                    \
		(__typeof__(array))(items_ ? memset(&items_[(n)++], 0, sizeof(*items_)) : NULL); \
	})

/* syntax.c. The text is followed by a NUL. */
void loader_parse(Loader *l, const char *text, size_t size);

/* files.c */
void loader_read_file(Loader *l, const char *path);
void loader_read_usual_places(Loader *l);

/* events.c: what can only be judged once all has been read. */
void loader_finish_events(Loader *l);
void event_setting_clear(EventSetting *event);
