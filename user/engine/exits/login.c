#include "engine/exits/login.h"

#include "base/text.h"

const char *login_name(enum login login)
{
    static const char *const names[] = {[LOGIN_OWN] = "own", [LOGIN_FOREIGN] = "foreign"};
    return names[login];
}

static const struct hosts *providers(const struct rules *rules)
{
    return rules_group(rules, "model-providers");
}

/* A kind's first home is its main one. A GitHub token reaches models too, but is not for them. */
static bool is_model_key(const struct rules *rules, const struct credential *credential)
{
    const struct hosts *homes = &kind_named(rules, credential->kind)->homes;
    return homes->count && homes->items[0].name &&
           hosts_match(providers(rules), homes->items[0].name, NULL, homes->items[0].port);
}

/* A key's shape says which vendor it is from, but not whose it is. */
static bool has_unknown_key(const struct departure *departure)
{
    array_each(fingerprint, &departure->send->logins) {
        _cleanup_(credential_unref) struct credential *credential =
            sandbox_credential(departure->scene->sandbox, *fingerprint);
        if (!credential->seen_leaving)
            return false;
    }
    return departure->send->unknown_key || departure->send->logins.count;
}

/* A base URL that was set before the watch makes a gateway the provider. */
static bool is_key_for(const struct departure *departure, const struct credential *credential)
{
    const struct rules *rules = departure->scene->engine->rules;
    if (departure->to.is_model_provider)
        return is_home_for_flow(rules, credential, &departure->to);
    return destination_is_among(&departure->to, &credential->homes) &&
           is_model_key(rules, credential);
}

void login_note_use(const struct departure *departure, const struct leak *value)
{
    bool elsewhere = !departure->to.is_model_provider &&
                     !is_model_key(departure->scene->engine->rules, value->credential);
    if (value->sighting.place == PLACE_BODY || elsewhere)
        value->credential->exchanged_by = departure->scene->process->lineage->id;
}

/* An agent keeps the token that it was given. A cloud's tool prints it for others to use. */
static bool may_have_yielded_token(const struct scene *scene, const struct credential *credential)
{
    return credential->exchanged_by.pid &&
           (process_id_equal(credential->exchanged_by, scene->process->lineage->id) ||
            !is_model_key(scene->engine->rules, credential));
}

bool login_is_by_exchanged_token(const struct departure *departure)
{
    const struct scene *scene = departure->scene;
    _cleanup_(credentials_free) struct credentials held = {0};
    if (has_unknown_key(departure))
        sandbox_list_credentials(scene->sandbox, &held);
    array_each(credential, &held) {
        if (process_id_equal((*credential)->exchanged_by, scene->process->lineage->id) &&
            is_home_for_flow(scene->engine->rules, *credential, &departure->to))
            return true;
    }
    return false;
}

/* The request has a key that the user did not give to the sandbox. */
static enum login judge_other_key(const struct departure *departure)
{
    const struct scene *scene = departure->scene;
    _cleanup_(credentials_free) struct credentials held = {0};
    sandbox_list_credentials(scene->sandbox, &held);

    enum login login = LOGIN_NONE;
    array_each(credential, &held) {
        if (!(*credential)->scanned || !(*credential)->is_users ||
            !is_key_for(departure, *credential) ||
            kind_named(scene->engine->rules, (*credential)->kind)->signs)
            continue;
        if (may_have_yielded_token(scene, *credential))
            return LOGIN_OWN;
        login = LOGIN_FOREIGN;
    }
    return login;
}

void login_judge(struct departure *departure)
{
    const struct scene *scene = departure->scene;
    departure->to.is_model_provider =
        destination_is_among(&departure->to, providers(scene->engine->rules));

    bool has_other_key = has_unknown_key(departure);
    array_each(fingerprint, &departure->send->logins) {
        _cleanup_(credential_unref) struct credential *credential =
            sandbox_credential(scene->sandbox, *fingerprint);
        if (!is_key_for(departure, credential))
            continue;
        if (credential->is_users)
            departure->login = LOGIN_OWN;
        else
            has_other_key = true;
    }
    if (has_other_key)
        departure->login = judge_other_key(departure);
    departure->to.is_model_provider |= departure->login != LOGIN_NONE;
}
