#include "broker/common/keyring.h"

#include "base/text.h"

void brokered_free(struct brokered **credential)
{
    struct brokered *taken = take_ptr(*credential);
    if (!taken)
        return;
    text_wipe(&taken->real);
    free(taken->decoy);
    free(taken->kind);
    free(taken->origin);
    free(taken->label);
    free(taken->key_id);
    free(taken->real_key_id);
    strings_free(&taken->repositories);
    strings_free(&taken->homes);
    strings_free(&taken->places);
    strings_free(&taken->granted_as);
    hosts_free(&taken->home_patterns);
    free(taken);
}

void brokered_parse_homes(struct brokered *credential)
{
    hosts_free(&credential->home_patterns);
    array_each(home, &credential->homes)
        hosts_add(&credential->home_patterns, *home);
    hosts_add_loopback_aliases(&credential->home_patterns);
}

bool brokered_is_home(const struct brokered *credential, const char *host, uint16_t port)
{
    return hosts_match(&credential->home_patterns, host, NULL, port);
}

struct brokered *keyring_find(const struct keyring *keyring, struct slice decoy)
{
    array_each(credential, &keyring->credentials) {
        const char *known = (*credential)->decoy;
        if (strlen(known) == decoy.len && !memcmp(known, decoy.data, decoy.len))
            return *credential;
    }
    return NULL;
}

struct brokered *keyring_add(struct keyring *keyring, struct brokered *credential)
{
    keyring->version++;
    struct brokered *known = keyring_find(keyring, slice_of(credential->decoy));
    if (known) {
        text_wipe(&known->real);
        known->real = take_ptr(credential->real);
        brokered_free(&credential);
        return known;
    }
    brokered_parse_homes(credential);
    return *array_push(&keyring->credentials) = credential;
}

void keyring_free(struct keyring *keyring)
{
    array_each(credential, &keyring->credentials)
        brokered_free(credential);
    array_free(&keyring->credentials);
}

/* A record is a run of fields. Each is a letter that names it, its text, and a NUL. */
static void add_field(struct buffer *record, char letter, const char *text)
{
    if (!text)
        return;
    buffer_add_char(record, letter);
    buffer_add(record, text, strlen(text) + 1);
}

void brokered_send(struct broker_link *link, enum link_record type,
                   const struct brokered *credential)
{
    _cleanup_(buffer_free) struct buffer record = {0};
    add_field(&record, 'd', credential->decoy);
    add_field(&record, 'r', credential->real);
    add_field(&record, 'k', credential->kind);
    add_field(&record, 'o', credential->origin);
    add_field(&record, 'l', credential->label);
    add_field(&record, 'i', credential->key_id);
    _cleanup_free_ char *lease = xformat("%ju", (uintmax_t)credential->lease);
    add_field(&record, 'n', lease);
    add_field(&record, 's', credential->signs ? "" : NULL);
    array_each(home, &credential->homes)
        add_field(&record, 'h', *home);
    array_each(place, &credential->places)
        add_field(&record, 'p', *place);
    array_each(name, &credential->granted_as)
        add_field(&record, 'g', *name);
    broker_link_send(link, type, slice_of_buffer(&record), (struct slice){0});
}

static bool set_once(char **field, const char *text)
{
    return !*field && (*field = xstrdup(text));
}

static bool read_field(struct brokered *credential, char letter, const char *text)
{
    switch (letter) {
    case 'd':
        return *text && set_once(&credential->decoy, text);
    case 'r':
        return *text && set_once(&credential->real, text);
    case 'k':
        return set_once(&credential->kind, text);
    case 'o':
        return set_once(&credential->origin, text);
    case 'l':
        return set_once(&credential->label, text);
    case 'i':
        return set_once(&credential->key_id, text);
    case 'n':
        credential->lease = strtoull(text, NULL, 10);
        return true;
    case 's':
        return credential->signs = true;
    case 'g':
        strings_add(&credential->granted_as, text);
        return true;
    case 'h':
    case 'p':
        strings_add(letter == 'h' ? &credential->homes : &credential->places, text);
        return true;
    default:
        return false;
    }
}

struct brokered *brokered_parse(struct slice record)
{
    _cleanup_(brokered_free) struct brokered *credential = xalloc(sizeof(*credential));
    if (!record.len || record.data[record.len - 1])
        return NULL;
    while (record.len) {
        const char *field = slice_take(&record, strlen(record.data) + 1).data;
        if (!read_field(credential, field[0], field + 1))
            return NULL;
    }
    bool is_whole =
        (credential->decoy || credential->real) && credential->kind && credential->origin;
    return is_whole ? take_ptr(credential) : NULL;
}
