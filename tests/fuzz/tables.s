/* SPDX-License-Identifier: GPL-2.0 */
/* A function of 16 bytes for each kind of rule on x86-64, in the order of tools/pevdev/fuzzunwind.py. */

.macro function
	.cfi_startproc
.endm

.macro end_function
	.skip 16, 0x90
	.cfi_endproc
.endm

	.text
	.globl _start
/* An entry that is in no table. */
_start:
	.skip 16, 0x90

function /* where a thread begins */
	.cfi_undefined %rip
end_function

function /* without a frame pointer */
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	.cfi_remember_state
	.cfi_register %rip, %rdi
	.cfi_restore_state
end_function

function /* with one */
	.cfi_def_cfa %rbp, 16
	.cfi_offset %rbp, -16
end_function

function /* a signal's trampoline: the stack has rsp, rip and rbp */
	.cfi_signal_frame
	.cfi_escape 0x0f, 3, 0x77, 0, 0x06
	.cfi_escape 0x10, 7, 2, 0x77, 0
	.cfi_escape 0x10, 16, 2, 0x77, 8
	.cfi_escape 0x10, 6, 2, 0x77, 16
end_function

function /* realigned */
	.cfi_escape 0x0f, 3, 0x76, 0x78, 0x06
	.cfi_escape 0x10, 6, 2, 0x76, 0
end_function

function /* a PLT */
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
end_function

/* In no table. */
	.skip 16, 0x90
