#include "broker/decoy/real_file.h"

#include "base/log.h"
#include "base/text.h"
#include "broker/decoy/announce.h"
#include "broker/decoy/rewrite.h"
#include "system/untrusted.h"

#define FILE_SIZE_MAX ((size_t)4 << 20)
#define SLOTS_MAX 1024
#define SAVE_TRIES 4
/* A server chooses the new token. None of these can end a string or start a command in any file. */
#define SAFE_CHARACTERS LETTERS DIGITS "-._~+/=:*!$"

/* A place in the file that holds a secret. */
struct secret_slot {
    uint64_t name; /* a hash of the secret's kind, key, home and id; two slots can have one name */
    struct buffer value;
    struct held_secret *secret; /* NULL unless it is brokered */
};

typedef ARRAY(struct secret_slot) secret_slots;

struct real_file {
    const struct holdings *holdings;
    const struct held_text *held;
    struct buffer original; /* its text at the start, until the slots have been found in that */
    secret_slots slots;
    uint64_t hash; /* of the text that was last read */
};

static void free_slots(secret_slots *slots)
{
    array_each(slot, slots)
        buffer_free(&slot->value);
    array_free(slots);
}

static void add_slot(const struct finding *finding, void *context)
{
    secret_slots *slots = context;
    _cleanup_(buffer_free) struct buffer name = {0};
    buffer_format(&name, "%s %s %s %s", finding->kind->kind, finding->label ?: "",
                  finding->homes.count ? finding->homes.items[0] : "", finding->key_id ?: "");
    if (finding->is_context || slots->count == SLOTS_MAX)
        return;
    struct secret_slot *slot = array_push(slots);
    slot->name = keyed_hash(name.data, name.len);
    buffer_add(&slot->value, finding->value, finding->len);
}

static bool holds_brokered(const struct holdings *holdings, const struct held_text *held)
{
    array_each(secret, &holdings->secrets) {
        if ((*secret)->fate == FATE_BROKERED && strings_contain(&(*secret)->origins, held->origin))
            return true;
    }
    return false;
}

struct real_file *real_file_new(const struct holdings *holdings, const struct held_text *held)
{
    if (!holds_brokered(holdings, held))
        return NULL;
    struct real_file *file = xalloc(sizeof(*file));
    *file = (struct real_file){holdings, held, .hash = keyed_hash(held->text.data, held->text.len)};
    buffer_add(&file->original, held->text.data, held->text.len);
    return file;
}

/* Most files never change, so this is left out of the start. */
static void find_slots(struct real_file *file)
{
    if (!file->original.len)
        return;
    const struct holdings *holdings = file->holdings;
    holdings_discover(holdings, file->held, &file->original, add_slot, &file->slots);
    buffer_free(&file->original);
    array_each(slot, &file->slots) {
        struct held_secret *secret = holdings_find(
            holdings, &(struct finding){.value = slot->value.data, .len = slot->value.len});
        slot->secret = secret && secret->fate == FATE_BROKERED ? secret : NULL;
    }
}

void real_file_free(struct real_file **file)
{
    struct real_file *taken = take_ptr(*file);
    if (!taken)
        return;
    free_slots(&taken->slots);
    buffer_free(&taken->original);
    free(taken);
}

/* A link that has appeared on the way to the file could lead to another credential. */
static int read_file(const struct real_file *file, struct buffer *text, uint64_t *version)
{
    _cleanup_close_ int fd = user_files_open(holdings_user(file->holdings), file->held->resolved);
    if (fd < 0)
        return fd;
    _cleanup_free_ char *resolved = untrusted_resolved_path(fd);
    *version = user_files_version(fd);
    return text_equal(resolved, file->held->resolved) ? buffer_read_fd(text, fd, FILE_SIZE_MAX)
                                                      : -ELOOP;
}

static void set_value(struct secret_slot *slot, const struct buffer *value)
{
    buffer_free(&slot->value);
    buffer_add(&slot->value, value->data, value->len);
}

static int replace_in_file(const struct real_file *file, struct substitution *substitution)
{
    _cleanup_(buffer_free) struct buffer old = {0}, new = {0};
    uint64_t version = 0;
    int err = read_file(file, &old, &version);
    if (err)
        return err;
    if (!rewrite_text(slice_of_buffer(&old), &(struct substitutions){substitution, 1, 0}, &new))
        return -ENOKEY;
    return user_files_update(file->held->resolved, version, slice_of_buffer(&new));
}

static const char *save_slot(const struct real_file *file, const struct secret_slot *slot)
{
    struct substitution substitution = {slice_of_buffer(&slot->value),
                                        slice_of_buffer(&slot->secret->real),
                                        .is_word = !slot->secret->is_distinctive};
    if (!slice_has_only(substitution.to, SAFE_CHARACTERS))
        return "it has characters that no token has";
    int err = -EAGAIN;
    for (size_t i = 0; i < SAVE_TRIES && err == -EAGAIN; i++)
        err = replace_in_file(file, &substitution);
    if (err == -ENOKEY)
        return "another program has changed it there too";
    return err ? strerror(-err) : NULL;
}

static const struct secret_slot *find_slot(const struct real_file *file,
                                           const struct held_secret *secret)
{
    array_each(slot, &file->slots) {
        if (slot->secret == secret)
            return slot;
    }
    return NULL;
}

bool real_file_save(struct real_file *file, const struct held_secret *secret)
{
    if (!strings_contain(&secret->origins, file->held->origin))
        return false;
    find_slots(file);
    const struct secret_slot *first = find_slot(file, secret);
    if (!first)
        return false;

    const char *problem = save_slot(file, first);
    if (problem) {
        _cleanup_free_ char *name = announced_name(file->holdings, file->held->origin);
        log_warning("a server has replaced a token, and the new one cannot be saved in %s: %s; you "
                    "may have to log in again",
                    name, problem);
        return true;
    }
    array_each(slot, &file->slots) {
        if (slot->secret == secret)
            set_value(slot, &secret->real);
    }
    return true;
}

/*
 * The slot of the new text that has taken an old one's place, or NULL. If the old value is still
 * there, or its name has more or fewer slots than before, entries have moved and none can be told.
 */
static const struct secret_slot *
find_successor(const secret_slots *before, const struct secret_slot *old, const secret_slots *after)
{
    size_t rank = 0, count = 0, seen = 0;
    array_each(slot, before) {
        rank += slot->name == old->name && slot < old;
        count += slot->name == old->name;
    }
    const struct secret_slot *successor = NULL;
    array_each(slot, after) {
        if (text_equal(slot->value.data, old->value.data))
            return NULL;
        if (slot->name == old->name && seen++ == rank)
            successor = slot;
    }
    return seen == count ? successor : NULL;
}

void real_file_follow(struct real_file *file, new_value_handler *handler, void *context)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    uint64_t version;
    if (read_file(file, &text, &version) || keyed_hash(text.data, text.len) == file->hash)
        return;
    file->hash = keyed_hash(text.data, text.len);
    find_slots(file);
    _cleanup_(free_slots) secret_slots after = {0};
    holdings_discover(file->holdings, file->held, &text, add_slot, &after);
    array_each(slot, &file->slots) {
        const struct secret_slot *successor =
            slot->secret ? find_successor(&file->slots, slot, &after) : NULL;
        if (!successor)
            continue;
        set_value(slot, &successor->value);
        handler(slot->secret, slot->value.data, context);
    }
}
