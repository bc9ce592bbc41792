/* SPDX-License-Identifier: GPL-2.0 */
#include "record/mailboxes.h"

typedef struct Box {
	uint64_t key;
	uint32_t first, last; /* letters, counted from 1 */
} Box;

typedef struct Letter {
	Slice input;
	uint32_t next;
} Letter;

void mailboxes_init(Mailboxes *m)
{
	*m = (Mailboxes){ .boxes = TABLE_OF(Box) };
}

void mailboxes_clear(Mailboxes *m)
{
	table_clear(&m->boxes);
	buffer_clear(&m->letters);
	m->spare = 0;
}

static Letter *letter_at(const Mailboxes *m, uint32_t number)
{
	return (Letter *)m->letters.data + number - 1;
}

int mailboxes_post(Mailboxes *m, uint64_t address, Slice input)
{
	int position = TABLE_ADD(&m->boxes, Box, &address);
	uint32_t number = m->spare;
	Box *box;

	if (position < 0 || (number == 0 && !buffer_extend(&m->letters, sizeof(Letter))))
		return -ENOMEM;

	if (number == 0)
		number = m->letters.size / sizeof(Letter);
	else
		m->spare = letter_at(m, number)->next;
	*letter_at(m, number) = (Letter){ input, 0 };

	box = table_at(&m->boxes, position);
	*(box->first ? &letter_at(m, box->last)->next : &box->first) = number;
	box->last = number;
	return 0;
}

bool mailboxes_take(Mailboxes *m, uint64_t address, uint32_t slept, Slice *out)
{
	Box *box = TABLE_FIND(&m->boxes, Box, &address);

	if (!box || !box->first)
		return false;

	do {
		uint32_t number = box->first;

		*out = letter_at(m, number)->input;
		box->first = letter_at(m, number)->next;
		letter_at(m, number)->next = m->spare;
		m->spare = number;
	} while (box->first && out->start < slept);

	return true;
}
