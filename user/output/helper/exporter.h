/*
 * Serves the metrics over HTTP. A client that stalls delays no other, and loses its slot to a later
 * client.
 */
#pragma once

#include <poll.h>

#include "base/buffer.h"

#define EXPORTER_CLIENTS 16
#define EXPORTER_FDS (EXPORTER_CLIENTS + 1)

struct scraper {
    int fd;
    struct buffer data; /* its request, and then what is left of the answer */
    bool answering;
};

struct exporter {
    int listener;
    struct buffer text;
    struct scraper clients[EXPORTER_CLIENTS];
    size_t accepted;
};

void exporter_init(struct exporter *exporter, int listener);
/* Fills in what to poll for. exporter_step() takes the same array after poll(). */
void exporter_wants(const struct exporter *exporter, struct pollfd wanted[EXPORTER_FDS]);
void exporter_step(struct exporter *exporter, const struct pollfd ready[EXPORTER_FDS]);
