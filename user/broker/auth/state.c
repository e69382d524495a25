#include "broker/auth/state.h"

#include "broker/auth/auth.h"
#include "broker/auth/scrubber.h"

struct auth_state *auth_state_new(struct broker_session *session)
{
    struct auth_state *auth = xalloc(sizeof(*auth));
    auth->scrubber = scrubber_new(&session->keyring);
    return auth;
}

void auth_state_rest(struct auth_state *auth)
{
    scrubber_rest(auth->scrubber);
}

void auth_state_free(struct auth_state **auth)
{
    if (!*auth)
        return;
    scrubber_free(&(*auth)->scrubber);
    realms_free(&(*auth)->realms);
    free(take_ptr(*auth));
}
