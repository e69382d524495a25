#include "secrets/mask/layers.h"
#include "secrets/vault.h"

struct masker {
    struct compressed_layer compressed;
    struct buffer between;
    struct plain_layer plain;
};

struct masker *masker_new(const struct vault *vault, bool terminal)
{
    struct masker *masker = xalloc(sizeof(*masker));
    masker->compressed.redactor = masker->plain.redactor = vault_redactor(vault);
    masker->compressed.content = content_new(CODING_NONE, &masker->compressed.budget);
    masker->compressed.plain_run = SIZE_MAX / 2;
    masker->plain.terminal = terminal;
    return masker;
}

void masker_free(struct masker **masker)
{
    struct masker *taken = take_ptr(*masker);
    if (!taken)
        return;
    content_free(&taken->compressed.content);
    buffer_free(&taken->compressed.held);
    buffer_free(&taken->between);
    buffer_free(&taken->plain.text);
    free(taken);
}

bool masker_feed(struct masker *masker, const char *data, size_t len, enum mask_step step,
                 struct buffer *out)
{
    struct buffer *between = &masker->between;
    buffer_truncate(between, 0);
    bool holds = compressed_feed(&masker->compressed, data, len, step, between);
    masker->plain.masked |= masker->compressed.masked;
    return plain_feed(&masker->plain, buffer_text(between), between->len, step, out) || holds;
}

struct mask_damage masker_damage(const struct masker *masker)
{
    return (struct mask_damage){masker->plain.overwritten, masker->compressed.withheld};
}
