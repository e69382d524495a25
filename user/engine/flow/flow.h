/* How a process gets a mark by reading a credential, and loses it by using the credential. */
#pragma once

#include "engine/flow/channel.h"

void flow_read(const struct channel_index *channels, const struct fact_context *context,
               const struct read_fact *read);
void flow_getenv(const struct fact_context *context, const struct getenv_fact *getenv);
/* The process sent a secret the way a client logs in with it. That spends the secret's marks. */
void flow_use(const struct fact_context *context, fingerprint_t fingerprint);
/* The process leaked a secret's value. A mark from getenv() would only repeat that, so it ends. */
void flow_leak(const struct fact_context *context, fingerprint_t fingerprint);
/* Like mark_add(), and counts an eviction in the sandbox's totals. */
void flow_add_entry(const struct fact_context *context, struct mark *mark,
                    const struct mark_entry *entry);

/* Whether the process is one of the expected readers of what it opens or reads. */
bool flow_read_is_expected(const struct fact_context *context, const struct read_fact *read);
/* Whether the process's use of a secret would end the marks that stem from this entry's source. */
bool flow_can_spend(const struct fact_context *context, const struct mark_entry *entry);
/*
 * Whether what the process writes carries its mark. A shared service, such as a logger, serves
 * everyone, so it passes a mark on only where the secret's value is seen.
 */
bool flow_is_carrier(const struct fact_context *context);
/* Whether a Unix socket belongs to a shared service. path may be NULL. */
bool flow_is_shared_socket(const struct rules *rules, const char *path);
