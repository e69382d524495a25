#include "facts/codec.h"

#include <string.h>

#include "base/array.h"
#include "facts/schema.h"

static void encode_members(struct json_writer *json, const member_list *members,
                           const void *holder);

static bool is_zero(const struct fact_member *member, const void *value)
{
    static const char zeros[sizeof(struct address)];
    if (member->type >= MEMBER_TEXTS)
        return !((const text_list *)value)->count;
    return memcmp(value, zeros, member->size) == 0;
}

static void encode_items(struct json_writer *json, enum member_type type, const void *value)
{
    if (type == MEMBER_PROCESS) {
        json_unsigned(json, NULL, ((const struct process_id *)value)->pid);
        json_unsigned(json, NULL, ((const struct process_id *)value)->start);
    } else if (type == MEMBER_TEXTS) {
        array_each(text, (const text_list *)value)
            json_text(json, NULL, *text ?: "");
    } else if (type == MEMBER_IDS) {
        array_each(id, (const fingerprint_list *)value)
            json_hex(json, NULL, *id);
    } else {
        array_each(sighting, (const sighting_list *)value) {
            json_open(json, NULL);
            encode_members(json, &sighting_members, sighting);
            json_close(json);
        }
    }
}

static void encode_member(struct json_writer *json, const struct fact_member *member,
                          const void *value)
{
    const char *key = member->key;
    char address[ADDRESS_TEXT_MAX];

    switch (member->type) {
    case MEMBER_TEXT:
        return json_text(json, key, *(const char *const *)value ?: "");
    case MEMBER_BOOL:
        return json_bool(json, key, *(const bool *)value);
    case MEMBER_U16:
        return json_unsigned(json, key, *(const uint16_t *)value);
    case MEMBER_U32:
        return json_unsigned(json, key, *(const uint32_t *)value);
    case MEMBER_S32:
        return json_signed(json, key, *(const int32_t *)value);
    case MEMBER_U64:
        return json_unsigned(json, key, *(const uint64_t *)value);
    case MEMBER_TIME:
        return json_digits(json, key, *(const uint64_t *)value);
    case MEMBER_ID:
        return json_hex(json, key, *(const uint64_t *)value);
    case MEMBER_WORD:
        return json_text(json, key, names_word(member->words, *(const unsigned *)value));
    case MEMBER_ADDRESS:
        return json_text(json, key, address_format(value, address));
    default:
        json_open_list(json, key);
        encode_items(json, member->type, value);
        json_close_list(json);
    }
}

static void encode_members(struct json_writer *json, const member_list *members, const void *holder)
{
    array_each(member, members) {
        const void *value = (const char *)holder + member->offset;
        if (member->required || !is_zero(member, value))
            encode_member(json, member, value);
    }
}

void fact_encode(struct json_writer *json, const char *key, const struct fact *fact)
{
    json_open(json, key);
    json_text(json, "type", fact_type_name(fact->type));
    encode_members(json, &common_members, fact);
    encode_members(json, &body_members[fact->type], fact);
    json_close(json);
}

void fact_encode_line(struct buffer *line, const struct fact *fact)
{
    buffer_truncate(line, 0);
    fact_encode(&(struct json_writer){.out = line}, NULL, fact);
    buffer_add_char(line, '\n');
}
