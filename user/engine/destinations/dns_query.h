/* Finds the parts of a name in a DNS query: its domain, and the labels that could carry data. */
#pragma once

#include "facts/fact.h"

/* The end of a query's name that someone may have registered: "example.com", "example.co.uk". */
const char *query_domain(const struct send_fact *query);
/* How many characters of the name, before its domain, look like data and not like words. */
size_t query_payload(const struct send_fact *query);
/* Like query_payload(), for the name of the host that a send goes to. */
size_t host_payload(const struct send_fact *send, const char *name);
/* The name that an allowlist would need for a send's query; NULL if part of it is data. */
const char *query_name_to_allow(const struct send_fact *send);
