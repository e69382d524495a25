/* What the tap keeps for one sandbox, for the files of this folder only. */
#pragma once

#include "base/table.h"
#include "broker/tap/records.h"
#include "broker/tap/tap.h"

struct tap {
    struct broker_session *session;
    struct table *exchanges; /* the filters of the open ones, by number */
    uint64_t last_number;
    size_t held;          /* bytes of data that await verdicts */
    uint32_t lost;        /* as in struct denial_record */
    bool is_losing;       /* the last of those found no room */
    struct buffer record; /* the start of the one that is being written */
};

/* Empties tap->record, and starts it with a struct. */
void tap_begin_record(struct tap *tap, struct slice start);
void tap_add_route(struct tap *tap, const struct route *route);
void tap_add_text(struct tap *tap, const char *text);
void tap_send_record(struct tap *tap, enum link_record type, struct slice rest);

/*
 * Whether the link has room for a record that nothing waits for, and so nothing slows down. If not,
 * the record is counted as lost.
 */
bool tap_has_room_to_report(struct tap *tap);

/* A record_handler for RECORD_VERDICT, whose context is the tap. */
void tap_on_verdict(struct slice record, void *context);
