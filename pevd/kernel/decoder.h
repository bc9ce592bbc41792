/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "kernel/abi.h"
#include "kernel/sampler-abi.h"

/* Takes the raw records of one tracepoint apart, by the format that the kernel gives for it. */
typedef struct Decoder Decoder;

typedef struct Field {
	const char *name;
	enum {
		FIELD_UNSIGNED,
		FIELD_SIGNED,
		FIELD_TEXT
	} kind;
	uint64_t number; /* sign-extended if it is signed */
	const char *text; /* escaped; anything but a number or a string is in hex */
} Field;

/* A negative result ends the walk, and is passed on. */
typedef int (*FieldHandler)(const Field *field, void *userdata);

/* `format` is the text of the tracepoint's format file. */
int decoder_new(const char *format, Decoder **out);
/* Reads that file, whether or not tracefs is mounted. */
int decoder_load(const PmuEvent *event, Decoder **out);
Decoder *decoder_free(Decoder *decoder);
DEFINE_CLEANUP(Decoder *, decoder_free)

/* Tells the sampler how a record is laid out. Returns -E2BIG if it has too many variable fields. */
int decoder_describe(const Decoder *decoder, SamplerConfig *config);
/* Where the 64-bit field of this name is, or 0. */
uint16_t decoder_find_u64(const Decoder *decoder, const char *name);

/* Without a decoder, or if the record does not fit it, there is one field: "raw", in hex. */
int decoder_walk(const Decoder *decoder, const void *raw, size_t size, FieldHandler handler,
		 void *userdata);
