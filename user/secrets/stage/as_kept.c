#include "secrets/stage/as_kept.h"

#include "secrets/stage/secret.h"

void kept_form_note(struct kept_form *form, const struct finding *finding)
{
    form->in_base64 |= finding->in_base64;
    if (form->len || !finding->random_len || finding->around_len <= finding->len)
        return;
    const char *at =
        memmem(finding->around, finding->around_len, finding->random, finding->random_len);
    if (!at)
        return;
    form->hash = keyed_hash(finding->around, finding->around_len);
    form->offset = at - finding->around;
    form->len = finding->around_len;
}

bool is_encoded_as_kept(const struct value_match *match)
{
    const struct secret *secret = match->owner;
    return secret->kept.in_base64 && text_equal(match->encoding, "base64");
}

bool is_whole_as_kept(const struct value_match *match, const char *data, size_t len)
{
    const struct kept_form *form = &((const struct secret *)match->owner)->kept;
    size_t start = match->start - form->offset;
    return form->len && form->offset <= match->start && form->len <= len - start &&
           keyed_hash(data + start, form->len) == form->hash;
}
