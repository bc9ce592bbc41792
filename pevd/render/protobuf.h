/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* As much of the wire format of Protocol Buffers as pprof and Perfetto need. */

/* A bare number, as in a packed field. */
void protobuf_put_varint(Buffer *out, uint64_t value);
void protobuf_put_number(Buffer *out, unsigned field, uint64_t value);
void protobuf_put_fixed64(Buffer *out, unsigned field, uint64_t value);
void protobuf_put_string(Buffer *out, unsigned field, const char *s);
/* Move `inner`, a message or a packed field, into `out`. It is left empty for the next. */
void protobuf_put_nested(Buffer *out, unsigned field, Buffer *inner);
