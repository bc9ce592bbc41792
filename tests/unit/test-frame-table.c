/* SPDX-License-Identifier: GPL-2.0 */
/* pevd's reading of unwind tables, against libdw's. $ELF_FILES can name more files, with colons. */
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>

#include "harness.h"
#include "unwind/frame-table.h"

/* Odd, so that it meets every alignment. */
#define STRIDE 7

static void compare_register(Dwarf_Frame *frame, int number, const Column *column)
{
	Dwarf_Op room[3], *ops;
	bool is_value;
	size_t n;

	/* libdw has defaults of its own. */
	if (column->kind == COLUMN_UNSAID) {
		assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &n), 0);
		assert_true(n == 0 || (n == 2 && ops[1].atom == DW_OP_stack_value));
		return;
	}

	assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &n), 0);
	is_value = n > 0 && ops[n - 1].atom == DW_OP_stack_value;
	if (n == 0) {
		assert_int_equal(column->kind, ops ? COLUMN_UNDEFINED : COLUMN_SAME);
	} else if (ops != room) {
		assert_int_equal(column->kind,
				 is_value ? COLUMN_IS_EXPRESSION : COLUMN_AT_EXPRESSION);
		assert_int_equal(column->expression[0],
				 ops[ops[0].atom == DW_OP_call_frame_cfa].atom);
	} else if (ops[0].atom == DW_OP_regx) {
		assert_int_equal(column->kind, COLUMN_IS_REGISTER);
		assert_int_equal(column->number, ops[0].number);
	} else {
		assert_int_equal(column->kind, is_value ? COLUMN_IS_OFFSET : COLUMN_AT_OFFSET);
		assert_int_equal(column->offset, n - is_value > 1 ? ops[1].number : 0);
	}
}

static bool compare_row(Dwarf_CFI *theirs, FrameTable *ours, uint64_t address)
{
	CLEANUP(freep) Dwarf_Frame *frame = NULL;
	const Column *cfa;
	bool is_signal;
	FrameRow row;
	Dwarf_Op *ops;
	size_t n;

	if (dwarf_cfi_addrframe(theirs, address, &frame) != 0) {
		assert_false(frame_table_find(ours, address, &row));
		return false;
	}

	if (!frame_table_find(ours, address, &row))
		fail_msg("no row at %#jx", (uintmax_t)address);
	assert_int_equal(row.cie.return_column, dwarf_frame_info(frame, NULL, NULL, &is_signal));
	assert_int_equal(row.cie.is_signal, is_signal);

	cfa = &row.columns.cfa;
	/* libdw gives up where a table goes back from an expression to a register. */
	if (dwarf_frame_cfa(frame, &ops, &n) != 0) {
		assert_int_equal(cfa->kind, COLUMN_IS_REGISTER);
	} else if (ops[0].atom == DW_OP_bregx) {
		assert_int_equal(cfa->kind, COLUMN_IS_REGISTER);
		assert_int_equal(cfa->number, ops[0].number);
		assert_int_equal(cfa->offset, ops[0].number2);
	} else {
		assert_int_equal(cfa->kind, COLUMN_IS_EXPRESSION);
		assert_int_equal(cfa->expression[0], ops[0].atom);
	}

	for (int i = 0; i < N_COLUMNS; i++)
		compare_register(frame, i, &row.columns.registers[i]);
	return true;
}

/* Returns how many of the addresses had a row. */
static size_t compare_file(const char *path)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(frame_table_clear) FrameTable ours = {};
	Dwarf_CFI *theirs;
	size_t n_rows = 0;
	GElf_Phdr s;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	theirs = dwarf_getcfi_elf(elf);
	assert_non_null(theirs);
	frame_table_init(&ours, elf);

	for (int i = 0; gelf_getphdr(elf, i, &s); i++)
		for (uint64_t at = 0; s.p_type == PT_LOAD && s.p_flags & PF_X && at < s.p_filesz;
		     at += STRIDE)
			n_rows += compare_row(theirs, &ours, s.p_vaddr + at);

	dwarf_cfi_end(theirs);
	elf_end(elf);
	print_message("%s: %zu rows\n", path, n_rows);
	return n_rows;
}

static int compare_loaded(struct dl_phdr_info *object, size_t size, void *n_rows)
{
	if (object->dlpi_name[0] == '/')
		*(size_t *)n_rows += compare_file(object->dlpi_name);
	return 0;
}

TEST(the_rows_of_the_systems_libraries_are_those_that_libdw_finds)
{
	size_t n_rows = 0;

	dl_iterate_phdr(compare_loaded, &n_rows);
	for (char *rest = getenv("ELF_FILES"); rest;)
		assert_true(compare_file(strsep(&rest, ":")) > 0);
	assert_true(n_rows > 100000);
}

TEST(so_are_those_of_a_program_without_an_index)
{
	assert_true(compare_file(PROGRAM_WITHOUT_INDEX) > 100);
}
