/*
 * The report's table of where watched code connected and sent. It has the first destinations, and
 * every one that an alert names.
 */
#pragma once

#include "base/json_writer.h"
#include "engine/alert.h"

struct destinations;

struct destinations *destinations_new(void);
void destinations_add_fact(struct destinations *destinations, const struct fact *fact);
void destinations_add_alert(struct destinations *destinations, const struct alert *alert);
void destinations_write(const struct destinations *destinations, struct json_writer *json);
void destinations_free(struct destinations **destinations);
