/* The ECS fields that several types of record share, and the writer of each type. */
#pragma once

#include "base/json_writer.h"
#include "output/record.h"

/* How much detail a record has. It gets less when it would not fit its size limit. */
enum ecs_detail {
    DETAIL_BARE,  /* what happened, to which credentials, and where they went */
    DETAIL_ROUTE, /* and the hops, the command and the proof */
    DETAIL_FULL,
};

struct ecs {
    struct json_writer json;
    const struct record *record;
    enum ecs_detail detail;
    size_t args_max; /* also for ancestors */
    size_t list_max; /* for credentials and reasons */
    bool shortened;
};

struct ecs_event {
    const char *kind;
    const char *category;
    const char *type;
    const char *action;
    const char *id;
};

/* Writes the members that every record starts with, and leaves "event" open. */
void ecs_open_event(struct ecs *ecs, const char *message, const struct ecs_event *event);
/* Leaves "credtrace" open. */
void ecs_open_own(struct ecs *ecs, const char *sandbox);

/* Members of an object that is open. */
void ecs_process_identity(struct ecs *ecs, struct process_id id, const char *executable);
void ecs_process_command(struct ecs *ecs, const char *directory, const text_list *args);
void ecs_credentials(struct ecs *ecs, const struct alert_credential *credentials, size_t count);

/* Members of the record itself. */
void ecs_user(struct ecs *ecs, uint32_t uid, const char *name);
void ecs_container(struct ecs *ecs, const struct container *container); /* which may be NULL */
void ecs_file(struct ecs *ecs, const char *origin);
void ecs_destination(struct ecs *ecs, enum exit_type exit, const struct alert_destination *to);
/* An object with one member, or nothing if the text is NULL. */
void ecs_nested(struct ecs *ecs, const char *object, const char *key, const char *text);

void ecs_alert(struct ecs *ecs, const struct alert *alert);
void ecs_summary(struct ecs *ecs, const struct summary *summary);
void ecs_heartbeat(struct ecs *ecs, const struct heartbeat *heartbeat);
void ecs_fact(struct ecs *ecs, const struct numbered_fact *numbered);
