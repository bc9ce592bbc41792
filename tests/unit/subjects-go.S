/* SPDX-License-Identifier: GPL-2.0 */
/* Code as Go's compiler makes it. A stack is cut at each instruction that is marked. */

	.text
	.globl subject_go
	.type subject_go, @function
subject_go:
	movq $0, -32(%rsp)	/* cut */
	sub $32, %rsp		/* cut */
	mov %rbp, 24(%rsp)	/* cut */
	lea 24(%rsp), %rbp	/* cut */
	mov %rdi, 16(%rsp)
	call newer
	mov 24(%rsp), %rbp
	add $32, %rsp		/* cut */
	ret			/* cut */

newer:
	push %rbp		/* cut */
	mov %rsp, %rbp		/* cut */
	movq $0, -16(%rsp)
	sub $16, %rsp
	mov %rdi, 8(%rsp)
	call *%rdi
	call frameless
	leave
	ret			/* cut */

frameless:
	call 1f			/* cut */
	ret			/* cut */
1:	ret			/* cut */

	.section .go.buildinfo, "aw", @progbits
	.quad 0
	.section .note.GNU-stack, "", @progbits
