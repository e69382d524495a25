/*
 * A wrapper is a part of a stream that holds other bytes: compressed data, an archive's entry, or
 * a run of base64. Its format takes the input apart, and passes the contents to an inner reader.
 */
#pragma once

#include "protocols/content/decompressor.h"
#include "protocols/content/digits.h"
#include "protocols/content/shared.h"

#define UNPACKED_CONTEXT 128
#define UNPACKED_CHUNK 16384

struct wrapper;

/* Whether some bytes are the start of a wrapper. */
enum recognition {
    RECOGNISED_NO,
    RECOGNISED_YES,
    RECOGNISED_UNSURE, /* more bytes are needed */
    RECOGNISED_LIKELY, /* more bytes are needed, but those so far are valid */
};

/* One format of wrapper. formats/formats.h lists them. */
struct wrapper_format {
    const char *name;
    size_t state_size;
    /* Consumes what it can of wrapper->in. What it leaves is offered again, with more. */
    enum unpack_status (*run)(struct wrapper *wrapper);
    /* Whether the format starts at these bytes. Only the formats in magic_numbers[] need it. */
    enum recognition (*recognise)(struct byte_view head);
    enum encoding encoding;
    int skipped_bits; /* of the first digit, which belong to the byte before */
};

struct wrapper {
    const struct wrapper_format *format;
    struct content_shared *shared;
    struct layer_reader *inner;
    char *wrapping;
    bool is_outermost;
    bool in_encoding; /* the stream that it is in was decoded from base64 or hex */

    struct byte_view in;
    const uint8_t *counted;     /* the input before this has been charged to the meter */
    uint64_t consumed;          /* input bytes */
    struct content_layer layer; /* the last input bytes, which the outer reader keeps */
    struct decompressor *decompressor;
    bool has_output;

    size_t out_len;  /* the end of the last output, which is kept as context */
    size_t out_used; /* how much of out to wipe */
    uint8_t *out;
    size_t previewed; /* output bytes that probe_zlib() has already given the handler */
    void *state;      /* the format's own, zeroed at first */
};

/*
 * What a format does with each piece that its decompressor yields. Returns false if the piece is
 * malformed.
 */
typedef bool output_handler(struct wrapper *wrapper, struct byte_view bytes);

/*
 * Starts the wrapper's decompressor, or restarts it. Returns false if the meter has no room for
 * one.
 */
bool wrapper_start_decompressor(struct wrapper *wrapper, const struct compression *compression);
/* Runs the decompressor until the input or the compressed data ends. */
enum unpack_status wrapper_decode(struct wrapper *wrapper, output_handler *handle);
/* The whole of run() for a format that is one compressed stream. */
enum unpack_status wrapper_decompress(struct wrapper *wrapper,
                                      const struct compression *compression);
/*
 * Charges the meter for the input consumed since the last call. Returns false once a bound is
 * passed.
 */
bool wrapper_count(struct wrapper *wrapper);

/* Gives the handler up to UNPACKED_CHUNK bytes. wrapper_decode() does this by itself. */
void wrapper_show(struct wrapper *wrapper, struct byte_view bytes);
/* Gives bytes to the inner reader, to be unpacked further and classified. Returns true. */
bool wrapper_pass(struct wrapper *wrapper, struct byte_view bytes);
/* Says that what is passed next does not continue what was passed before. */
void wrapper_split(struct wrapper *wrapper);

/* Returns NULL if the bound on depth, work or memory forbids one more wrapper. */
struct wrapper *wrapper_new(const struct wrapper_format *format, const struct layer_reader *outer);
void wrapper_free(struct wrapper **wrapper);
/* Lets the format consume from the front of the input. */
enum unpack_status wrapper_run(struct wrapper *wrapper, struct byte_view *in);
