/* What `credtrace broker` keeps in its state directory, besides what a monitor does. */
#pragma once

#include "base/buffer.h"

struct broker_state {
    int lock;
    struct buffer authority; /* as authority_save() makes it */
    int journals[2];         /* -1 with a shared store */
};

#define NO_BROKER_STATE ((struct broker_state){.lock = -1, .journals = {-1, -1}})

/* Makes what is missing. Close the state even if this fails. Errors are logged. */
int broker_state_open(struct broker_state *state, const char *directory, bool with_journals);
/* Once the proxy has them: gives up all but the lock. */
void broker_state_release(struct broker_state *state);
void broker_state_close(struct broker_state *state);
