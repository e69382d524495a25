/*
 * The source process gets credentials for the proxy: it reads files, runs commands, and mints
 * tokens at their issuers. It alone has the keys that minting takes, and it never sees a byte from
 * a sandbox. It takes its rules from the supervisor, so the proxy cannot make it run a command.
 */
#pragma once

#include "base/slice.h"
#include "privsep/worker.h"

#define SOURCE_NAME "credtrace-keys"
/* The descriptor on which it finds its link to the proxy. */
#define SOURCE_LINK (WORKER_SOCKET + 1)

/* From the supervisor, in this order. */
enum source_message {
    SOURCE_IDENTITY,    /* numbers: uid, gid, and whether to become them. data: the groups */
    SOURCE_ENVIRONMENT, /* numbers[0]: whether its credentials are sources too. data: strings */
    SOURCE_DIALER,      /* data: as dialer_gather_settings() makes it */
    /*
     * data: each rule file's text, as strings. It may come again. The answer's data is the
     * catalogue (see catalogue.h), or after an error a sentence.
     */
    SOURCE_RULES,
};

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* RECORD_FETCH from the proxy. The source's variable, the sandbox's id and any names follow. */
struct fetch_record {
    uint64_t ticket;
    uint64_t has_grant_names; /* as for grant_is_held() */
};

/* What a source says besides its texts. Times count from the moment of asking. */
struct source_terms {
    uint64_t renew_after;
    uint64_t use_until;
    uint64_t retry_after;    /* after a failure: what the issuer asked for, or 0 */
    uint32_t waits_for_next; /* once renewal is due, the old value is only a fallback */
    uint32_t fails_for_all;  /* the failure is not just this sandbox's */
};

/* RECORD_FETCH to the proxy. The four texts of a struct source_value follow, in their order. */
struct fetched_record {
    uint64_t ticket;
    struct source_terms terms;
};

#pragma GCC diagnostic pop
