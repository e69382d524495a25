#include "engine/standing/brokered.h"

#include "base/text.h"

/* The broker knows homes that the engine does not, such as a registry's token service. */
static bool is_swapped(const struct credential *decoy, const struct sighting *sighting,
                       const struct send_fact *send, enum standing standing)
{
    return fingerprint_list_has(&send->attached, decoy->fingerprint) && sighting->name &&
           standing != STANDING_MISPLACED && standing != STANDING_PROMPT;
}

static bool is_at_home(const struct rules *rules, const struct credential *decoy,
                       const struct destination *to)
{
    return to->send->exit == EXIT_NETWORK &&
           (fingerprint_list_has(&to->send->attached, decoy->fingerprint) ||
            is_home_for_flow(rules, decoy, to) ||
            destination_is_among(to, &kind_named(rules, decoy->kind)->tenants));
}

/* An agent prints its environment, and repeats it in each later prompt. A block would end it. */
static enum standing standing_of_decoy(const struct rules *rules, const struct credential *decoy,
                                       const struct sighting *sighting,
                                       const struct destination *to, enum standing standing)
{
    if (is_swapped(decoy, sighting, to->send, standing) ||
        (standing == STANDING_HOME &&
         fingerprint_list_has(&to->send->attached, decoy->fingerprint)))
        return STANDING_HOME;
    /* The broker swaps in fewer places than count as a login, and the user must hear of the rest.
     */
    bool is_harmless = to->send->exit == EXIT_STDOUT || standing == STANDING_MISPLACED ||
                       standing == STANDING_HOME ||
                       (sighting->place == PLACE_BODY && to->is_model_provider) ||
                       is_at_home(rules, decoy, to);
    return is_harmless ? STANDING_DECOY : STANDING_DECOY_ELSEWHERE;
}

/*
 * Servers hand out tokens that the broker has no decoy for: a session's JWT, or the one in a
 * presigned URL. Those were in no file, and to refuse them would break every such download.
 */
static bool may_come_from_server(const struct credential *credential,
                                 const struct sighting *sighting, const struct send_fact *send,
                                 enum standing standing)
{
    bool is_presigned = sighting->place == PLACE_QUERY && send->signed_by;
    return !credential->is_users && !text_starts_with(credential->origin, "file:") &&
           (standing == STANDING_UNKNOWN_HOME || is_presigned);
}

/* An installed program, such as Gemini CLI or gcloud, ships with its OAuth client's secret. */
static bool may_come_with_program(const struct credential *credential,
                                  const struct sighting *sighting, enum standing standing)
{
    return credential->seen_leaving && standing == STANDING_HOME &&
           text_equal(sighting->name, "client_secret");
}

enum standing standing_under_broker(const struct rules *rules, const struct credential *credential,
                                    const struct sighting *sighting, const struct destination *to,
                                    enum standing standing)
{
    if (credential->decoy)
        return standing_of_decoy(rules, credential, sighting, to, standing);
    bool logs_in = standing == STANDING_HOME || standing == STANDING_UNKNOWN_HOME;
    if (!to->send->brokered || !logs_in || credential->passed ||
        may_come_from_server(credential, sighting, to->send, standing) ||
        may_come_with_program(credential, sighting, standing))
        return standing;
    return STANDING_UNBROKERED;
}
