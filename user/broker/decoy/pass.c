#include "broker/decoy/pass.h"

#include "base/log.h"
#include "base/text.h"
#include "observe/common/paths.h"
#include "secrets/redact.h"
#include "secrets/vault/secret.h"

static int add_path(const struct holdings *holdings, const char *entry, struct strings *paths)
{
    /* A shell does not expand the tilde in --pass=~/.ssh. */
    const char *home = holdings_variable(holdings, "HOME");
    _cleanup_free_ char *path = home && text_starts_with(entry, "~/")
                                    ? path_from(home, entry + strlen("~/"))
                                    : path_from(holdings->options.directory, entry);
    _cleanup_free_ char *resolved = user_files_resolve(holdings_user(holdings), path);
    if (!*entry || !resolved) {
        /* The entry may be a value, as after --pass $TOKEN. */
        _cleanup_free_ char *shown =
            redact(vault_redactor(observer_vault(holdings->options.observer)), TEXT_NAME, entry,
                   strlen(entry));
        return log_error(ENOENT, "--pass %s: no variable, key, file or folder has that name",
                         shown);
    }
    strings_add_once(paths, path);
    strings_add_once(paths, resolved);
    return 0;
}

static void pass_found(const struct finding *finding, void *holdings)
{
    struct held_secret *secret = holdings_find(holdings, finding);
    if (secret)
        secret->fate = FATE_PASSED;
}

/* Keys of one project can share a long start, and a part of one does not let the rest in. */
static void pass_matched(const struct value_match *match, void *holdings)
{
    struct held_secret *secret = holdings_owner(holdings, match);
    if (secret && match->end - match->start >= secret_scanned_len(match->owner))
        secret->fate = FATE_PASSED;
}

/* To pass a variable such as KUBECONFIG is to pass the credential files that it names. */
static void add_named_files(const struct holdings *holdings, const char *value,
                            struct strings *paths)
{
    _cleanup_free_ char *list = xstrdup(value);
    for (char *rest = list, *item; (item = strsep(&rest, ":"));) {
        _cleanup_free_ char *path = path_from(holdings->options.directory, item);
        array_each(held, &holdings->texts) {
            if (held->type == HELD_FILE && text_equal(held->name, path))
                strings_add_once(paths, held->resolved);
        }
    }
}

static bool is_named(const struct holdings *holdings, const struct held_text *held,
                     const struct strings *paths)
{
    if (held->type == HELD_FILE)
        return path_is_within_any(held->name, paths) || path_is_within_any(held->resolved, paths);
    return held->type == HELD_VARIABLE && strings_contain(holdings->options.pass, held->name);
}

/*
 * Passes the secrets that files keep under a key, such as DATABASE_URL in a .env. A key such as
 * "token" does not count: too many files have one.
 */
static bool pass_key(const struct holdings *holdings, const char *key)
{
    if (!slice_has_only(slice_of(key), UPPER DIGITS "_"))
        return false;
    bool found = false;
    array_each(secret, &holdings->secrets) {
        if (!text_equal(holdings_describe(holdings, *secret)->label, key))
            continue;
        (*secret)->fate = FATE_PASSED;
        found = true;
    }
    return found;
}

int pass_apply(struct holdings *holdings, struct strings *paths)
{
    array_each(entry, holdings->options.pass) {
        const char *value = holdings_variable(holdings, *entry);
        if (value)
            add_named_files(holdings, value, paths);
        int err = value || pass_key(holdings, *entry) ? 0 : add_path(holdings, *entry, paths);
        if (err)
            return err;
    }
    array_each(held, &holdings->texts) {
        held->is_passed = is_named(holdings, held, paths);
        if (!held->is_passed)
            continue;
        held->withheld = NULL;
        holdings_discover(holdings, held, &held->text, pass_found, holdings);
        holdings_match(holdings, &held->text, pass_matched, holdings);
    }
    return 0;
}
