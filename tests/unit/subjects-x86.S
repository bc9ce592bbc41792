/* SPDX-License-Identifier: GPL-2.0 */
/* Those of subjects.h that no compiler would make. */

.macro function name
	.globl \name
	.type \name, @function
	.p2align 4
\name:
.endm

	.text

function subject_frame_pointer
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	call *%rdi
	pop %rbp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

function subject_bare
	push $0
	call *%rdi
	pop %rax
	ret

function subject_bare_frame_pointer
	push %rbp
	mov %rsp, %rbp
	push $0
	push $0
	call *%rdi
	leave
	ret

function subject_wrong_table
	.cfi_startproc
	push $0
	push $0
	push $0
	lea .Lstale(%rip), %rax
	push %rax
	push $0
	.cfi_def_cfa_offset 16
	call *%rdi
	add $40, %rsp
	.cfi_def_cfa_offset 8
	nop
.Lstale:
	ret
	.cfi_endproc

function subject_moved_stack
	.cfi_startproc
	sub $8, %rsp
	.cfi_def_cfa_offset 8
	.cfi_offset %rip, 0
	.cfi_val_offset %rsp, 8
	nop
	add $8, %rsp
	.cfi_restore %rip
	.cfi_restore %rsp
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
