/* Feeds an HTTP stream as the product does, and notes where a value is found and what is not plain.
 */
#pragma once

#include "base/buffer.h"
#include "protocols/http.h"

/* It is also what the clients sent whose bytes are in tests/fuzz/corpus/http. */
#define VALUE "Zq7Kp2Xw9Lm4Tb6Rd8VnHs3Jf5Gc1YaE"

struct probe {
    struct http_stream *stream;
    struct content_budget budget;
    struct buffer sent; /* the whole stream, whether it was fed or not */
    size_t fed;         /* how much of it was fed or lost */
    bool to_container_engine;

    struct buffer requests; /* each as "[METHOD path proxy_for]", with " socks", " key", " by ID" */
    struct strings sightings; /* of VALUE, each kind once, as "place:name:wrapping" */
    char target[64];          /* the latest request's proxy_for, or "-" */
    struct strings targets;   /* of the requests that VALUE was in */
    struct strings unread;
    size_t blobs;
    size_t searched; /* bytes of parts, with their context */
};

void probe_free(struct probe *probe);
/* Feeds all that was added to sent since the last call, in one piece. */
void probe_feed(struct probe *probe);
/* The same, in pieces of up to most bytes. */
void probe_feed_pieces(struct probe *probe, uint64_t seed, size_t most);
/* Adds text to sent, and feeds. */
void probe_send(struct probe *probe, const char *text);
/* Feeds, but the last len bytes are lost. */
void probe_lose_last(struct probe *probe, size_t len);
void probe_flush(struct probe *probe);
void probe_end(struct probe *probe);

void expect_sighting(const struct probe *probe, const char *wanted);
/* Appends text as a gzip file, or as raw deflate that ends with an empty block. */
void add_gzip(struct buffer *out, const char *text);
void add_raw_deflate(struct buffer *out, const char *text);

#define PROBE(name) _cleanup_(probe_free) struct probe name = {0}
