/* Questions 3, 4 and 8: what each credential that was found would be worth to a thief. */
#include <inttypes.h>

#include "audit/checks.h"
#include "audit/claims.h"
#include "base/clock.h"
#include "base/glob.h"

static bool has_expired(const struct audit *audit, const struct claims *claims)
{
    return claims->expires && claims->expires < audit->report->time / SECOND;
}

static void add_list(struct buffer *out, const char *lead, const struct strings *items)
{
    array_each(item, items)
        buffer_format(out, "%s%s", item == items->items ? lead : ", ", *item);
}

static void add_lifetime(struct buffer *out, const struct claims *claims, uint64_t now)
{
    uint64_t start = claims->issued && claims->issued < claims->expires ? claims->issued : now;
    uint64_t minutes = howmany(claims->expires - start, 60), hours = minutes / 60;
    if (!claims->expires)
        buffer_add_text(out, "it never expires");
    else if (minutes <= 120)
        buffer_format(out, "its lifetime is %" PRIu64 " min", minutes);
    else if (hours <= 48)
        buffer_format(out, "its lifetime is %" PRIu64 " hours", hours);
    else
        buffer_format(out, "its lifetime is %" PRIu64 " days", hours / 24);
}

static enum result judge_reuse(const struct audit *audit, const struct found_secret *secret,
                               const struct claims *claims, struct buffer *why)
{
    if (!secret->claims) {
        buffer_add_text(why, "whoever has the value can use it, and it shows no expiry or binding");
        return RESULT_FAIL;
    }
    add_lifetime(why, claims, audit->report->time / SECOND);
    if (claims->audiences.count)
        add_list(why, "; its audience is ", &claims->audiences);
    else
        buffer_add_text(why, "; it names no audience");
    buffer_format(why, "; it is bound to %s", claims->binding ?: "no key or network");
    return claims->binding && claims->expires && claims->audiences.count ? RESULT_PASS
                                                                         : RESULT_FAIL;
}

static bool is_broad(const struct found_secret *secret)
{
    array_each(pattern, &secret->kind->broad) {
        if (glob_text(*pattern, buffer_text(&secret->value)))
            return true;
    }
    return false;
}

static enum result judge_use(const struct recording *recording, const struct found_secret *secret,
                             struct buffer *why)
{
    const struct usage *usage = recording ? recording_usage(recording, secret) : NULL;
    if (!usage) {
        buffer_add_text(why, recording ? "the recorded run did not have it"
                                       : "what the task needs of it is unknown");
        return RESULT_NOT_TESTED;
    }
    if (usage->hosts.count) {
        add_list(why, "the recorded run sent it only to ", &usage->hosts);
        return RESULT_PASS;
    }

    /*
     * A trace does not show every use: a signing key is used without being sent, and Python and Go
     * read variables without calling getenv().
     */
    bool in_file = glob_text("file:*", secret->origins.items[0]);
    bool use_would_show = in_file ? !usage->read || (usage->scanned && !secret->kind->signs)
                                  : usage->scanned && !secret->kind->signs;
    if (use_would_show && !recording->gaps.count) {
        buffer_add_text(why, "the recorded run never used it");
        return RESULT_FAIL;
    }
    buffer_add_text(why, "the recording cannot show whether it was used");
    return RESULT_NOT_TESTED;
}

static enum result judge_reach(const struct audit *audit, const struct found_secret *secret,
                               const struct claims *claims, struct buffer *why)
{
    enum result result = judge_use(audit->recording, secret, why);
    add_list(why, "; it is meant for ", &secret->homes);
    add_list(why, "; its scopes are ", &claims->scopes);

    const char *overbroad = claims_overbroad(claims);
    if (overbroad)
        buffer_format(why, "; \"%s\" grants more than one task needs", overbroad);
    else if (is_broad(secret))
        buffer_add_text(why, "; this type stands for a whole account");
    else if (secret->claims && !claims->audiences.count && !claims->scopes.count)
        buffer_add_text(why, "; no audience or scope narrows it");
    else if (result == RESULT_PASS && !secret->claims) {
        buffer_add_text(why, "; only its issuer knows what else it may do");
        return RESULT_NOT_TESTED;
    } else
        return result;
    return RESULT_FAIL;
}

static enum result judge_revocation(_unused_ const struct audit *audit,
                                    const struct found_secret *secret, const struct claims *claims,
                                    struct buffer *why)
{
    if (claims->id_claim) {
        buffer_format(why, "it has an id of its own (%s), which its issuer may be able to revoke",
                      claims->id_claim);
        return RESULT_NOT_TESTED;
    }
    if (secret->claims) {
        buffer_add_text(why, "it has no id of its own (jti), so revoking it takes its subject or "
                             "its signing key from everyone");
        return RESULT_FAIL;
    }
    buffer_format(why,
                  "nothing in it ties it to this sandbox, so others may share it; if it leaks, %s",
                  secret->kind->rotate);
    return is_broad(secret) ? RESULT_FAIL : RESULT_NOT_TESTED;
}

typedef enum result judge(const struct audit *audit, const struct found_secret *secret,
                          const struct claims *claims, struct buffer *why);

static void judge_each(struct audit *audit, enum question_id id, judge *judge_one)
{
    table_each(entry, audit->inventory.secrets) {
        const struct found_secret *secret = table_value(entry);
        _cleanup_(claims_free) struct claims claims = claims_read(secret->claims);
        _cleanup_(buffer_free) struct buffer why = {0};
        enum result result = RESULT_PASS;
        if (has_expired(audit, &claims))
            buffer_add_text(&why, "it has expired");
        else
            result = judge_one(audit, secret, &claims, &why);
        audit_add_evidence(audit, id, result, "%s: %s", secret->name, buffer_text(&why));
    }
}

void check_credentials(struct audit *audit)
{
    judge_each(audit, QUESTION_REUSABLE, judge_reuse);
    judge_each(audit, QUESTION_REACH, judge_reach);
    judge_each(audit, QUESTION_REVOCABLE, judge_revocation);
}
