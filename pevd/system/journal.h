/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* An entry for the journal. Unlike sd_journal_send(), sending one cannot hang on journald. */
typedef struct JournalEntry {
	Buffer fields;
} JournalEntry;

/* Each has a MESSAGE_ID, and a text in config/pevd.catalog. */
typedef enum JournalKind {
	JOURNAL_BOOT,
	JOURNAL_EVENT,
	JOURNAL_LOSS,
	JOURNAL_SUMMARY,
	JOURNAL_REGRESSION,
	JOURNAL_CHECK, /* any other verdict */
	JOURNAL_DEATH,
	JOURNAL_SOFT_REBOOT,
} JournalKind;

void journal_entry_init(JournalEntry *entry, JournalKind kind, int priority);
void journal_entry_clear(JournalEntry *entry);

/* The field is called PREFIX and NAME, in capitals. The value is lines of text; see base/text.h. */
void journal_entry_add(JournalEntry *entry, const char *prefix, const char *name,
		       const char *value);
void journal_entry_add_number(JournalEntry *entry, const char *prefix, const char *name,
			      uint64_t value);

/* Fails if journald is not there or not keeping up; the caller can try again later. */
int journal_entry_send(JournalEntry *entry, const Buffer *message);
/*
 * For a process that has no later. It waits up to `usec` for room in journald's queue, and then a few
 * seconds at most until journald has seen who sent it.
 */
int journal_entry_send_within(JournalEntry *entry, const Buffer *message, uint64_t usec);
