#include "broker/decoy/show.h"

#include "base/log.h"
#include "base/text.h"
#include "broker/decoy/rewrite.h"
#include "protocols/randomness.h"
#include "secrets/decoy_list.h"
#include "secrets/vault/secret.h"

/* How many bytes may be rewritten and searched for one text, to find where short passwords stand.
 */
#define PROBE_BUDGET ((size_t)1 << 20)

/* A longer text takes tens of milliseconds to parse, so the matcher's word is taken where it can.
 */
#define LONG_TEXT ((size_t)64 << 10)

/* One text, on its way into the sandbox. */
struct showing {
    const struct holdings *holdings;
    const struct held_text *held;
    struct substitutions *distinctive;
    struct substitutions common; /* the text's short passwords, which may be ordinary words too */
    bool has_own;                /* some secret was found in it */
    bool needs_parse; /* the matcher could miss one of those, since little of it is scanned for */
    struct buffer text;
    bool holds_secret; /* what the last search found */
};

static void free_showing(struct showing *showing)
{
    array_free(&showing->common);
    buffer_free(&showing->text);
}

static void add_substitutions(struct substitutions *list, const struct held_secret *secret)
{
    struct slice decoy = slice_of(secret->decoy);
    *array_push(list) = (struct substitution){slice_of_buffer(&secret->real), decoy,
                                              .is_word = !secret->is_distinctive};
    array_each(companion, &secret->companions)
        *array_push(list) = (struct substitution){.from = slice_of_buffer(companion), .to = decoy};
}

static void apply(struct buffer *text, struct substitutions *list)
{
    struct buffer changed = {0};
    if (!list->count)
        return;
    rewrite_text(slice_of_buffer(text), list, &changed);
    buffer_free(text);
    *text = changed;
}

struct decoy_probe {
    struct slice decoy;
    bool is_found;
};

static void on_probed(const struct finding *finding, void *context)
{
    struct decoy_probe *probe = context;
    probe->is_found |= finding->len == probe->decoy.len &&
                       !memcmp(finding->value, probe->decoy.data, finding->len);
}

/*
 * In postgres://postgres:postgres@db/postgres only one word is the password. To tell which, each
 * is replaced in turn, and the result is searched for secrets: where the decoy is found, it
 * belongs.
 */
static void spare_ordinary_words(const struct showing *showing, struct substitution *word,
                                 size_t *budget)
{
    struct substitutions one = {word, 1, 0};
    _cleanup_(buffer_free) struct buffer trial = {0};
    rewrite_text(slice_of_buffer(&showing->text), &one, &trial);
    size_t count = word->seen < 2 ? 0 : MIN(word->seen, SPARED_MAX);
    *budget -= MIN(*budget, (count + 2) * showing->text.len);
    uint64_t passwords = 0;
    for (size_t i = 0; i < count && *budget; i++) {
        struct decoy_probe probe = {word->to, false};
        word->spared = ~((uint64_t)1 << i);
        rewrite_text(slice_of_buffer(&showing->text), &one, &trial);
        holdings_discover(showing->holdings, showing->held, &trial, on_probed, &probe);
        passwords |= (uint64_t)probe.is_found << i;
    }
    word->spared = passwords ? ~passwords : 0;
}

static void replace_secrets(struct showing *showing, size_t budget)
{
    buffer_truncate(&showing->text, 0);
    buffer_add(&showing->text, showing->held->text.data, showing->held->text.len);
    apply(&showing->text, showing->distinctive);
    struct substitutions rest = showing->common;
    for (; rest.count && budget; rest.items++, rest.count--) {
        spare_ordinary_words(showing, rest.items, &budget);
        apply(&showing->text, &(struct substitutions){rest.items, 1, 0});
        rest.items->spared = 0;
    }
    apply(&showing->text, &rest);
}

static void on_found(const struct finding *finding, void *context)
{
    struct showing *showing = context;
    const struct held_secret *secret = holdings_find(showing->holdings, finding);
    showing->holds_secret |= secret && secret->fate != FATE_PASSED;
}

/* A part of a secret counts too, unless it is words, as a company's name in a passphrase is. */
static void on_matched(const struct value_match *match, void *context)
{
    struct showing *showing = context;
    const struct held_secret *secret = holdings_owner(showing->holdings, match);
    size_t len = match->end - match->start;
    showing->holds_secret |=
        secret && secret->fate != FATE_PASSED &&
        (len >= secret_scanned_len(match->owner) || !text_equal(match->encoding, "plain") ||
         looks_random(showing->text.data + match->start, len));
}

static bool holds_known_value(struct showing *showing)
{
    showing->holds_secret = false;
    holdings_match(showing->holdings, &showing->text, on_matched, showing);
    return showing->holds_secret;
}

static bool holds_secret(struct showing *showing)
{
    if (!holds_known_value(showing) && showing->needs_parse)
        holdings_discover(showing->holdings, showing->held, &showing->text, on_found, showing);
    return showing->holds_secret;
}

/*
 * Discovery reports a short password together with the characters around it. Those around a decoy
 * must be known as a decoy too, or they would be taken for a new and real secret.
 */
static void on_shown(const struct finding *finding, void *context)
{
    const struct showing *showing = context;
    struct credential_fact fact = {.kind = finding->kind->kind,
                                   .origin = showing->held->origin,
                                   .label = finding->label,
                                   .homes = text_list_of(&finding->homes),
                                   .decoy = true};
    if (finding->is_context)
        observer_add_credential(showing->holdings->options.observer, 0, finding, &fact);
}

static void list_own_secrets(struct showing *showing)
{
    array_each(item, &showing->holdings->secrets) {
        const struct held_secret *secret = *item;
        if (secret->fate == FATE_PASSED ||
            !strings_contain(&secret->origins, showing->held->origin))
            continue;
        showing->has_own = true;
        showing->needs_parse |=
            showing->text.len <= LONG_TEXT ||
            holdings_describe(showing->holdings, secret)->length < 2 * MATCH_LEN;
        if (!secret->is_distinctive)
            add_substitutions(&showing->common, secret);
    }
}

/* Leaves in showing->text what the sandbox may see. Returns false if it may see nothing. */
static bool make_safe(struct showing *showing)
{
    const struct held_text *held = showing->held;
    buffer_add(&showing->text, held->text.data, held->text.len);
    list_own_secrets(showing);
    if (!showing->has_own && held->text.len > LONG_TEXT && !holds_known_value(showing))
        return true;

    replace_secrets(showing, PROBE_BUDGET);
    if (holds_secret(showing) && showing->common.count) {
        replace_secrets(showing, 0);
        holds_secret(showing);
    }
    if (!showing->holds_secret && showing->common.count)
        holdings_discover(showing->holdings, held, &showing->text, on_shown, showing);
    return !showing->holds_secret;
}

static void add_to_view(const struct held_text *held, const struct buffer *text,
                        struct sandbox_view *view)
{
    if (held->type == HELD_ARGUMENTS) {
        for (struct slice rest = slice_of_buffer(text); rest.len;)
            strings_add(&view->args, slice_cut(&rest, '\0').data);
        return;
    }
    if (text->len == held->text.len && !memcmp(buffer_text(text), held->text.data, text->len))
        return;
    if (held->type == HELD_VARIABLE)
        *array_push(&view->variables) = xformat("%s=%s", held->name, buffer_text(text));
    else
        buffer_add(sandbox_view_add_file(view, held->name), text->data, text->len);
}

static int show_text(const struct holdings *holdings, struct held_text *held,
                     struct substitutions *distinctive, struct sandbox_view *view)
{
    _cleanup_(free_showing) struct showing showing = {holdings, held, .distinctive = distinctive};
    if (!held->withheld && !make_safe(&showing))
        held->withheld = "a secret in it cannot be replaced";
    if (held->withheld && held->type == HELD_ARGUMENTS)
        return log_error(EINVAL, "the command's arguments hold a secret in an encoding that cannot "
                                 "be replaced by a decoy; give it in a variable, or use --pass");
    if (held->withheld) {
        /* An empty file is valid in every format but this one. */
        buffer_truncate(&showing.text, 0);
        buffer_add_text(&showing.text,
                        held->entry && held->entry->format == FORMAT_JSON ? "{}\n" : "");
    }
    add_to_view(held, &showing.text, view);
    return 0;
}

int show_decoys(struct holdings *holdings, struct sandbox_view *view)
{
    struct substitutions distinctive = {0};
    struct buffer *list = sandbox_view_add_file(view, DECOY_LIST_PATH);
    array_each(secret, &holdings->secrets) {
        if ((*secret)->fate == FATE_PASSED)
            continue;
        decoy_list_add(list, slice_of((*secret)->decoy));
        if ((*secret)->is_distinctive)
            add_substitutions(&distinctive, *secret);
    }
    int err = 0;
    array_each(held, &holdings->texts) {
        if (!err && !held->is_passed)
            err = show_text(holdings, held, &distinctive, view);
    }
    array_free(&distinctive);
    return err;
}
