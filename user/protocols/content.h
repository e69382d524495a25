/*
 * Reads what one body, field or output stream holds. It undoes compression, and reports blobs: runs
 * of bytes that look random, and so could be an encrypted or encoded secret. It knows no secret
 * itself. The handler searches the bytes that it gets.
 *
 * reader.c splits the stream into containers (formats/), which are unpacked and read again, and
 * other bytes, which blob_finder.c classifies (classify/).
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer;
struct content;

/* The compression that a protocol declares. Any other is recognised by its first bytes. */
enum content_coding {
    CODING_NONE,
    CODING_GZIP,
    CODING_DEFLATE, /* as HTTP means it: zlib's format, or raw where a client gets that wrong */
    CODING_RAW_DEFLATE,
    CODING_BROTLI,
    CODING_ZSTD,
};

/* The bytes that are being read at one depth, and those that they were decoded from. */
struct content_layer {
    const char *data;
    size_t len;
    const struct content_layer *outer; /* NULL for the bytes that were fed */
};

/*
 * Bytes that came out of a decompressor, or out of two encodings, one inside the other. A few may
 * come from what only looked like the start of compressed data.
 */
struct unpacked {
    const char *data;
    size_t len;
    size_t context;       /* how many of the first bytes only repeat the end of the last piece */
    const char *wrapping; /* outermost first, such as "gzip" or "base64+gzip" */
};

/* A piece of a run that does not decode to anything plain. A long run comes in several pieces. */
struct blob {
    const struct content_layer *layer; /* the piece as it stood in the innermost text or data */
    const char *decoded;               /* its bytes, if it was base64 or hex; else NULL */
    size_t decoded_len;
    size_t size;   /* how many bytes of a secret this piece could hold */
    bool extends;  /* it continues the run of the last piece */
    bool doubtful; /* ordinary data looks like this too, as a long list of numbers does */
};

/* All but unpacked may be NULL. Without blob, nothing is classified. */
struct content_handler {
    void (*unpacked)(const struct unpacked *bytes, void *context);
    void (*blob)(const struct blob *blob, void *context);
    /* Some bytes could not be read. cause is a constant, such as "unpack_limit". */
    void (*unread)(const char *cause, void *context);
    void *context;
    /*
     * Gets what a single layer of base64 or hex holds. The matcher decodes one layer by itself, so
     * a search for known values does not need this.
     */
    void (*decoded)(const struct unpacked *bytes, void *context);
};

/*
 * The time and memory that all the readers of one sandbox may spend together, so that a compression
 * bomb in one sandbox cannot stop the reading of another. A zeroed budget is unspent. Its owner
 * must keep the member now at the current time, in nanoseconds.
 */
struct content_budget {
    uint64_t now;
    uint64_t spent_until;
    size_t memory; /* that decompressors hold at present */
};

/* The budget must outlive the reader. */
struct content *content_new(enum content_coding coding, struct content_budget *budget);
void content_free(struct content **content);

/*
 * Takes the next bytes. The caller searches these itself: only what they unpack to comes back, and
 * all of that before this returns, unless content_is_waiting(). Blobs may come up to 32 KiB late.
 */
void content_feed(struct content *content, const char *data, size_t len,
                  const struct content_handler *handler);
/*
 * No more bytes have come for now. Reports the blobs so far, and a run that is still open, which
 * may yet be extended. An open run that could still become a hash or a short id waits for more.
 */
void content_pause(struct content *content, const struct content_handler *handler);
/* The bytes end here, or some are missing. What is fed next is read as a new start. */
void content_end(struct content *content, const struct content_handler *handler);
/*
 * Whether zstd, at any depth, holds part of a block, which it cannot decode until the rest comes.
 */
bool content_is_waiting(const struct content *content);

/* Reports the blobs in a short text that is whole, such as a header's value. Unpacks it too. */
void content_read_text(const char *text, size_t len, struct content_budget *budget,
                       const struct content_handler *handler);
/* Fills an empty buffer with the text, its percent and backslash escapes undone, if it has any. */
bool content_unescape(struct buffer *out, const char *text, size_t len);
