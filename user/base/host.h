/* Patterns for destinations, as homes and --allow spell them. */
#pragma once

#include "base/address.h"
#include "base/array.h"
#include "base/buffer.h"

/*
 * A name ("api.example.com", "*.example.com"), an address or a network ("192.0.2.0/24"), each
 * with an optional ":PORT". IPv6 takes brackets before a port. A URL stands for its host and port.
 * In a name, '*' is any text and '+' is any text within one label.
 */
struct host_pattern {
    char *name; /* in lower case; NULL for a network */
    struct address network;
    unsigned bits;
    uint16_t port; /* 0 is any */
};

struct hosts {
    struct host_pattern *items;
    size_t count;
    size_t capacity;
};

/* Returns NULL, or why the text is no pattern. */
const char *hosts_add(struct hosts *hosts, const char *text);
void hosts_add_all(struct hosts *hosts, const struct hosts *more);
/* "localhost", 127.0.0.1 and ::1 are one host. Adds the other two wherever one is listed. */
void hosts_add_loopback_aliases(struct hosts *hosts);
/* Either of name and address may be NULL. A name that spells an address counts as that address. */
bool hosts_match(const struct hosts *hosts, const char *name, const struct address *address,
                 uint16_t port);
/* Whether text is one name or address, with no wildcard, network or port in it. */
bool host_is_literal(const char *text);
/* The same, and it could be a host's name. Containers have names with a single '_' in them. */
bool host_is_well_formed(const char *text);
/* Whether a host is a loopback address, "localhost", or a name beneath that. */
bool host_is_loopback(const char *host);
/* The pattern as hosts_add() takes it, to free. */
char *host_pattern_format(const struct host_pattern *pattern);
/* Adds the text of each pattern, unless the list has it. */
void hosts_format(const struct hosts *hosts, struct strings *texts);
void hosts_free(struct hosts *hosts);

/* Splits "host", "host:port", "[v6]:port" or a URL. Returns the host in lower case, or NULL. */
char *host_split(const char *text, uint16_t *port);
/* Appends "host:port", with brackets for IPv6. Port 0 is left out. */
void format_endpoint(struct buffer *out, const char *host, uint16_t port);
