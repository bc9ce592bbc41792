/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* Code to take shots of. It is built as distributions build theirs: optimized, without frame pointers. */

/* Calls through the PLT and into the vDSO, and back from qsort(). */
void subject_libraries(void);
/* Frames of all shapes: with a frame pointer, of variable size, and realigned. */
void subject_frames(void);
/* As in longjmp(), its table has a rule for the caller's stack pointer, which is not the CFA. */
void subject_moved_stack(void);

/* Each of these calls `inner` from a frame of its kind. */
typedef void Subject(void (*inner)(void));

Subject subject_plain, subject_frame_pointer;
Subject subject_bare, subject_bare_frame_pointer; /* in no table */
/* Its table points at a return address that is left from an earlier call, and a zero follows that. */
Subject subject_wrong_table;

void subject_recurse(int depth, void (*inner)(void));
