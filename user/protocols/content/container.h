/*
 * A container is a stretch of a stream that wraps other bytes: compressed data, an archive's entry,
 * or a run of base64. Its format takes the input apart, and passes what it holds to an inner
 * reader.
 */
#pragma once

#include "protocols/content/codec.h"
#include "protocols/content/digits.h"
#include "protocols/content/reading.h"

#define UNPACKED_CONTEXT 128
#define UNPACKED_CHUNK 16384

struct container;

enum answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_UNSURE, /* more bytes are needed */
    ANSWER_LIKELY, /* the same, but so far it reads well */
};

struct format {
    const char *name;
    size_t state_size;
    /* Consumes what it can of container->in. What it leaves is offered again, with more. */
    enum progress (*run)(struct container *container);
    /* Whether the format starts at these bytes. Only the formats in magic_numbers[] need it. */
    enum answer (*recognise)(struct span head);
    enum encoding encoding;
    int skipped_bits; /* of the first digit, which belong to the byte before */
};

struct container {
    const struct format *format;
    struct reading *reading;
    struct reader *inner;
    char *wrapping;
    bool is_outermost;
    bool in_encoding; /* the stream that it is in was decoded from base64 or hex */

    struct span in;
    const uint8_t *counted;     /* how much of the input consumed has counted */
    uint64_t consumed;          /* input bytes */
    struct content_layer layer; /* the last of them, which the stream keeps */
    struct codec *codec;
    bool has_output;

    size_t out_len;  /* the end of the last output, which is kept as context */
    size_t out_used; /* how much of out to wipe */
    uint8_t *out;
    size_t previewed; /* how many of the next bytes the handler has had from a trial */
    void *state;      /* the format's own, zeroed at first */
};

/* What a format does with each piece that its codec decodes. false if it makes no sense. */
typedef bool output_handler(struct container *container, struct span bytes);

/* Starts the container's codec, or restarts it. false if the meter has no room for one. */
bool container_start_codec(struct container *container, const struct compression *compression);
/* Runs the codec on the input, until either has come to an end. */
enum progress container_decode(struct container *container, output_handler *handle);
/* The whole of run() for a format that is one compressed stream. */
enum progress container_decompress(struct container *container,
                                   const struct compression *compression);
/* Counts the input that was consumed since the last call. false once a bound is passed. */
bool container_count(struct container *container);

/* Gives the handler up to UNPACKED_CHUNK bytes. What the codec decodes goes there by itself. */
void container_show(struct container *container, struct span bytes);
/* Gives bytes to the inner reader, to be unpacked further and judged. Returns true. */
bool container_pass(struct container *container, struct span bytes);
/* Says that what is passed next does not continue what was passed before. */
void container_split(struct container *container);

/* NULL if a bound forbids one more. */
struct container *container_new(const struct format *format, const struct reader *outer);
void container_free(struct container **container);
/* Lets the format consume from the front of the input. */
enum progress container_run(struct container *container, struct span *in);
