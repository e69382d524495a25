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

/*
 * Whether a credential is mainly for a model provider, going by its kind's first home. A GitHub
 * token can reach models too, but that is not what it is for.
 */
static bool is_model_key(const struct rules *rules, const struct credential *credential)
{
    const struct hosts *homes = &kind_named(rules, credential->kind)->homes;
    return homes->count && homes->items[0].name &&
           hosts_match(providers(rules), homes->items[0].name, NULL, homes->items[0].port);
}

/*
 * Whether the request has a key that the sandbox was not known to have. A key that was recognised
 * only by its shape counts, since a shape names the vendor but not the owner.
 */
static bool has_unknown_key(const struct send_judgement *judgement)
{
    array_each(fingerprint, &judgement->send->logins) {
        _cleanup_(credential_unref) struct credential *credential =
            context_credential(judgement->context, *fingerprint);
        if (!credential->seen_leaving)
            return false;
    }
    return judgement->send->unknown_key || judgement->send->logins.count;
}

/*
 * Whether the credential is a model key for this destination. A gateway counts as the provider if a
 * base URL from before the watch made it a home.
 */
static bool is_key_for(const struct send_judgement *judgement, const struct credential *credential)
{
    const struct rules *rules = judgement->context->rules;
    if (judgement->to.is_model_provider)
        return is_home_for_flow(rules, credential, &judgement->to);
    return destination_is_among(&judgement->to, &credential->homes) &&
           is_model_key(rules, credential);
}

void login_note_use(const struct send_judgement *judgement, const struct leak *value)
{
    bool elsewhere = !judgement->to.is_model_provider &&
                     !is_model_key(judgement->context->rules, value->credential);
    if (value->sighting.place == PLACE_BODY || elsewhere)
        value->credential->exchanged_by = judgement->context->process->lineage->id;
}

/*
 * Whether an unknown key may be a token that this credential was traded for. An agent keeps such a
 * token to itself, but a cloud's tool prints it for other processes to use.
 */
static bool may_have_yielded_token(const struct fact_context *context,
                                   const struct credential *credential)
{
    return credential->exchanged_by.pid &&
           (process_id_equal(credential->exchanged_by, context->process->lineage->id) ||
            !is_model_key(context->rules, credential));
}

bool login_is_by_exchanged_token(const struct send_judgement *judgement)
{
    const struct fact_context *context = judgement->context;
    _cleanup_(credentials_free) struct credentials held = {0};
    if (has_unknown_key(judgement))
        credential_store_list(&context->sandbox->credentials, &held);
    array_each(credential, &held) {
        if (process_id_equal((*credential)->exchanged_by, context->process->lineage->id) &&
            is_home_for_flow(context->rules, *credential, &judgement->to))
            return true;
    }
    return false;
}

/*
 * Judges a request whose key the user did not give to the sandbox. It is foreign only if the user
 * has a key of their own for this provider.
 */
static enum login judge_other_key(const struct send_judgement *judgement)
{
    const struct fact_context *context = judgement->context;
    _cleanup_(credentials_free) struct credentials held = {0};
    credential_store_list(&context->sandbox->credentials, &held);

    enum login login = LOGIN_NONE;
    array_each(credential, &held) {
        if (!(*credential)->scanned || !(*credential)->is_users ||
            !is_key_for(judgement, *credential) ||
            kind_named(context->rules, (*credential)->kind)->signs)
            continue;
        if (may_have_yielded_token(context, *credential))
            return LOGIN_OWN;
        login = LOGIN_FOREIGN;
    }
    return login;
}

void login_judge(struct send_judgement *judgement)
{
    const struct fact_context *context = judgement->context;
    judgement->to.is_model_provider =
        destination_is_among(&judgement->to, providers(context->rules));

    bool has_other_key = has_unknown_key(judgement);
    array_each(fingerprint, &judgement->send->logins) {
        _cleanup_(credential_unref) struct credential *credential =
            context_credential(context, *fingerprint);
        if (!is_key_for(judgement, credential))
            continue;
        if (credential->is_users)
            judgement->login = LOGIN_OWN;
        else
            has_other_key = true;
    }
    if (has_other_key)
        judgement->login = judge_other_key(judgement);
    judgement->to.is_model_provider |= judgement->login != LOGIN_NONE || judgement->send->prompt;
}
