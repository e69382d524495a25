/*
 * An incident: all that one process does towards one destination. Leaks wait in it for a moment
 * before the rules see them, so that a dump is judged as a whole, and so that a value which is seen
 * can replace the weaker flow evidence for the same secret. incident.c collects leaks and alerts,
 * and flush.c ends their wait.
 */
#pragma once

#include "engine/common/rate_limit.h"
#include "engine/common/record_id.h"
#include "engine/common/timer.h"
#include "engine/destinations/saved_destination.h"
#include "engine/detect/detector.h"
#include "engine/engine.h"
#include "engine/incidents/notes.h"
#include "engine/incidents/pending_alert.h"

/* The incidents of all sandboxes that have something waiting, in the order of their deadlines. */
struct incident_queue {
    struct timers timers;
    const struct engine_env *env;
    const struct processes *processes;
    const struct engine_handler *handler; /* gets the alerts */
};

/* The incidents of one sandbox. */
struct incidents {
    struct table *by_key;
    struct incident_queue *queue;
    struct sandbox *sandbox;
    struct detector *detector; /* judges the leaks when their wait ends */
    struct incident *judging;  /* the incident whose leak is before the rules, or NULL */
    struct rate_limit alert_limits[SEVERITIES];
    struct rate_limit naming_limit; /* on the credentials that flow leaks name */
};

struct incident_key {
    struct process_id process;
    uint64_t destination; /* from destination_key(), or 0 */
};

struct incident {
    struct timer timer; /* set while a leak or an alert is waiting */
    struct incident_key key;
    struct incidents *owner;
    struct lineage *lineage;
    struct saved_destination *where; /* NULL if no exit is involved */
    ARRAY(struct leak) leaks;        /* that the rules have yet to see */
    ARRAY(struct pending_alert) alerts;
    struct notes notes;
    uint64_t started;
    unsigned value_alerts;   /* how many alerts with value evidence it has raised */
    char id[RECORD_ID_SIZE]; /* of its first alert */
};

/* When the first waiting incident is due, or NEVER. */
uint64_t incident_queue_deadline(const struct incident_queue *queue);
/* Judges and raises what that incident has due at that deadline. */
void incident_queue_flush_first(struct incident_queue *queue);
void incident_queue_free(struct incident_queue *queue);

void incidents_init(struct incidents *incidents, struct incident_queue *queue,
                    struct sandbox *sandbox, struct detector *detector);
/* Raises nothing. Unless the queue is freed too, call incidents_close() first. */
void incidents_free(struct incidents *incidents);
/* Call it before each fact, so that opening an incident never has to close another. */
void incidents_make_room(struct incidents *incidents);
/* Raises everything that is waiting, and forgets every incident. */
void incidents_close(struct incidents *incidents);

/* Adds a copy of a leak with value evidence. */
void incident_add_value(struct incidents *incidents, const struct fact_context *context,
                        const struct destination *to, const struct leak *leak);
/* Adds a leak with flow evidence for each credential: a copy of model, with that credential. */
void incident_add_flow(struct incidents *incidents, const struct fact_context *context,
                       const struct destination *to, const struct leak *model,
                       const struct credentials *credentials);
/* The process logged in there with a secret, which explains flow from that secret's file. */
void incident_add_use(struct incidents *incidents, const struct fact_context *context,
                      const struct destination *to, fingerprint_t fingerprint);
/* The detector's match_handler, whose context is the sandbox's struct incidents. */
void incident_add_alert(const struct rule *rule, const struct observation *observation,
                        const struct rule_history *history, void *context);

/* Tells the waiting leaks and alerts how their send ended. */
void incident_set_delivery(struct incidents *incidents, const struct fact_context *context,
                           const struct destination *to, struct delivery delivery);
/* The process has exited, so its flow leaks stop waiting for a login that would explain them. */
void incidents_end_deferral(struct incidents *incidents, const struct fact_context *context);

/* Judges the leaks and raises the alerts that are due by a time. */
void incident_flush(struct incident *incident, uint64_t time);
/* When the first waiting leak with that evidence is due, or NEVER. */
uint64_t incident_first_due(const struct incident *incident, enum evidence evidence);
