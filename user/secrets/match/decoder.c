#include "secrets/match/decoder.h"

#include <stdio.h>
#include <strings.h>

#include "secrets/match/codec.h"
#include "secrets/match/guarded.h"
#include "secrets/matcher.h"

/* Enough for three encodings, and for the escapes of the URL or JSON that carries them. */
#define DEPTH_MAX 4
#define ESCAPES_MAX 2

/*
 * One step of decoding that is in progress. Its source is the input, or what the layer before it
 * decoded.
 */
struct decoder_layer {
    enum codec codec;
    const char *source;
    size_t source_at; /* where the source starts in what the layer before decoded */
    struct digits digits;
    size_t phase; /* digits left out at the start, to try another alignment */
};

struct layer_scratch {
    u8 digits[DECODER_INPUT_MAX + 1];
    char bytes[DECODER_INPUT_MAX + 1];
};

struct decoder {
    struct value_store *store;
    struct decoder_layer layers[DEPTH_MAX];
    size_t depth;
    bool is_name;
    raw_matches *matches;
    struct layer_scratch *scratch; /* one for each layer, guarded */
    u32 places[DEPTH_MAX][DECODER_INPUT_MAX + 1];
    size_t input_at;
};

struct decoder *decoder_new(struct value_store *store)
{
    struct decoder *decoder = xalloc(sizeof(*decoder));
    decoder->store = store;
    decoder->scratch = guarded_alloc(DEPTH_MAX * sizeof(struct layer_scratch));
    for (size_t i = 0; i < DEPTH_MAX; i++) {
        decoder->layers[i].digits.values = decoder->scratch[i].digits;
        decoder->layers[i].digits.places = decoder->places[i];
    }
    return decoder;
}

void decoder_free(struct decoder **decoder)
{
    if (*decoder)
        sodium_free((*decoder)->scratch);
    free(take_ptr(*decoder));
}

static bool is_basic(const struct decoder_layer *layer)
{
    static const char scheme[] = "basic";
    if (layer->codec != CODEC_BASE64 || layer->phase)
        return false;
    size_t at = layer->digits.places[0], len = strlen(scheme);
    while (at && layer->source[at - 1] == ' ')
        at--;
    return at >= len && strncasecmp(layer->source + at - len, scheme, len) == 0;
}

/*
 * Converts a match's offsets from the layer's decoded bytes to the layer's source. Returns the name
 * of the layer's encoding.
 */
static const char *map_to_source(const struct decoder_layer *layer, struct raw_match *match)
{
    unsigned bits = codec_bits(layer->codec);
    size_t start = layer->phase + match->start * 8 / bits;
    size_t end = layer->phase + howmany(match->end * 8, bits);
    codec_locate(layer->codec, &layer->digits, &start, &end);
    match->start = layer->source_at + start;
    match->end = layer->source_at + end;
    return is_basic(layer) ? "basic" : codec_name(layer->codec, layer->source + start, end - start);
}

static void record(const struct stored_value *value, size_t start, size_t end, void *context)
{
    struct decoder *decoder = context;
    struct raw_match *match = array_push(decoder->matches);
    *match = (struct raw_match){value->owner,
                                start,
                                end,
                                .characters = end - start,
                                .is_short = value->len < MATCH_LEN,
                                .encoding = "plain"};

    const char *names[DEPTH_MAX];
    for (size_t i = decoder->depth; i-- > 0;)
        names[i] = map_to_source(&decoder->layers[i], match);
    match->start += decoder->input_at;
    match->end += decoder->input_at;

    for (size_t i = 0, len = 0; i < decoder->depth; i++) {
        if (names[i])
            len += snprintf(match->encoding + len, ENCODING_SIZE - len, "%s%s",
                            match->layers++ ? "+" : "", names[i]);
    }
}

/* Leaves out the layers that could find nothing new, and the ones that multiply the work. */
static bool is_worth_trying(const struct decoder *decoder, enum codec codec)
{
    size_t uses[CODECS] = {0};
    for (size_t i = 0; i < decoder->depth; i++)
        uses[decoder->layers[i].codec]++;
    size_t escapes = uses[CODEC_PERCENT] + uses[CODEC_FORM] + uses[CODEC_JSON];

    switch (codec) {
    case CODEC_FORM:
        return decoder->store->any_space && !escapes;
    case CODEC_PERCENT:
    case CODEC_JSON:
        return escapes < ESCAPES_MAX;
    case CODEC_UTF16:
    case CODEC_SPACED:
    case CODEC_REVERSED:
        return !uses[codec];
    case CODEC_LABELS:
        return decoder->is_name && !decoder->depth;
    default:
        return true;
    }
}

static void try_codecs(struct decoder *decoder, const char *text, size_t len, size_t at);

static bool is_text(char c)
{
    return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t' || c == '\0';
}

/*
 * Decoding at a wrong alignment gives random bytes, and any further encoding is text. So only runs
 * of text are decoded again.
 */
static void try_codecs_on_text(struct decoder *decoder, const char *bytes, size_t len)
{
    size_t wanted = store_match_min(decoder->store);
    for (size_t start = 0; start + wanted <= len;) {
        size_t end = start + wanted, at = end;
        while (at > start && is_text(bytes[at - 1]))
            at--;
        if (at > start) {
            start = at;
            continue;
        }
        while (end < len && is_text(bytes[end]))
            end++;
        try_codecs(decoder, bytes + start, end - start, start);
        start = end + 1;
    }
}

static void look_up(struct decoder *decoder, const char *text, size_t len)
{
    store_find(decoder->store, text, len, decoder->is_name, record, decoder);
}

static void search_digits(struct decoder *decoder, struct decoder_layer *layer)
{
    const struct digits *digits = &layer->digits;
    unsigned bits = codec_bits(layer->codec);
    layer->phase = 0;
    if (bits == 8) {
        look_up(decoder, (const char *)digits->values, digits->count);
        if (layer->codec != CODEC_LINES) /* the others step over line wraps by themselves */
            try_codecs(decoder, (const char *)digits->values, digits->count, 0);
        return;
    }

    char *bytes = decoder->scratch[layer - decoder->layers].bytes;
    do {
        size_t len = codec_pack(layer->codec, digits->values + layer->phase,
                                digits->count - layer->phase, bytes);
        look_up(decoder, bytes, len);
        try_codecs_on_text(decoder, bytes, len);
    } while (++layer->phase * bits % 8);
}

static void try_codecs(struct decoder *decoder, const char *text, size_t len, size_t at)
{
    if (decoder->depth == DEPTH_MAX)
        return;
    struct decoder_layer *layer = &decoder->layers[decoder->depth];
    layer->source = text;
    layer->source_at = at;
    layer->digits.wanted = store_match_min(decoder->store);
    for (enum codec codec = 0; codec < CODECS; codec++) {
        if (!is_worth_trying(decoder, codec))
            continue;
        layer->codec = codec;
        layer->digits.next = 0;
        decoder->depth++;
        while (codec_next(codec, text, len, &layer->digits))
            search_digits(decoder, layer);
        decoder->depth--;
    }
}

void decoder_search(struct decoder *decoder, const char *data, size_t start, size_t end,
                    bool is_name, raw_matches *matches)
{
    size_t before = matches->count, len = end - start;
    decoder->is_name = is_name;
    decoder->matches = matches;
    decoder->input_at = start;
    look_up(decoder, data + start, len);
    try_codecs(decoder, data + start, len, 0);

    for (size_t i = 0; i < DEPTH_MAX && matches->count > before; i++) {
        sodium_memzero(decoder->scratch[i].digits, len);
        sodium_memzero(decoder->scratch[i].bytes, len);
    }
}
