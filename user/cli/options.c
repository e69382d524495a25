#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* getopt_long() returns this plus an option's index. */
#define FIRST_OPTION 256
/*
 * An unknown option is quoted in the error only up to this length. A longer word is unlikely to be
 * a typing mistake, and may be a secret that was pasted in the wrong place.
 */
#define QUOTED_MAX 20

const char *option_flag(void *target, _unused_ const char *value)
{
    *(bool *)target = true;
    return NULL;
}

const char *option_text(void *target, const char *value)
{
    *(const char **)target = value;
    return NULL;
}

const char *option_list(void *target, const char *value)
{
    strings_add(target, value);
    return NULL;
}

const char *option_duration(void *target, const char *value)
{
    static const struct {
        const char *suffix;
        uint64_t size;
    } units[] = {{"", SECOND},  {"ms", MILLISECOND}, {"s", SECOND},
                 {"m", MINUTE}, {"h", HOUR},         {"d", 24 * HOUR}};

    char *suffix;
    double number = strtod(value, &suffix);
    for (size_t i = 0; suffix != value && i < ARRAY_SIZE(units); i++) {
        double duration = number * (double)units[i].size;
        if (text_equal(suffix, units[i].suffix) && duration >= 0 && duration <= 24.0 * HOUR) {
            *(uint64_t *)target = (uint64_t)duration;
            return NULL;
        }
    }
    return "expected a time of at most a day, such as 10s, 250ms or 5m";
}

bool option_value_is_optional(const struct option_spec *option)
{
    return option->value && option->value[0] == '[';
}

struct option_parsing {
    ARRAY(const struct option_spec *) specs;
    ARRAY(struct option) long_options;
};

static void parser_free(struct option_parsing *parser)
{
    array_free(&parser->specs);
    array_free(&parser->long_options);
}

static void add_option(struct option_parsing *parser, const struct option_spec *spec)
{
    int takes = option_value_is_optional(spec) ? optional_argument : required_argument;
    *array_push(&parser->long_options) = (struct option){
        spec->name, spec->value ? takes : no_argument, NULL, FIRST_OPTION + parser->specs.count};
    *array_push(&parser->specs) = spec;
}

static const struct option_spec *spec_of(const struct option_parsing *parser, int code)
{
    size_t index = code - FIRST_OPTION;
    return index < parser->specs.count ? parser->specs.items[index] : NULL;
}

static int refuse(const struct option_parsing *parser, char **args)
{
    const struct option_spec *spec = spec_of(parser, optopt);
    if (spec && spec->value)
        return log_error(EINVAL, "--%s needs a value: %s", spec->name, spec->value);
    if (spec)
        return log_error(EINVAL, "--%s takes no value", spec->name);

    const char *word = optopt ? (char[]){'-', optopt, '\0'} : args[optind - 1];
    int len = strcspn(word, "=");
    return log_error(EINVAL, "unknown option %.*s; see 'credtrace %s --help'",
                     len <= QUOTED_MAX ? len : 2, word, args[0]);
}

/*
 * Whether a value looks like the next option. If the user leaves a value out, getopt_long() takes
 * the next word for it, whatever that word is.
 */
static bool swallowed_an_option(char **args)
{
    return optarg && optarg == args[optind - 1] && optarg[0] == '-' && optarg[1] &&
           !isdigit((unsigned char)optarg[1]);
}

static int apply(const struct option_spec *spec, const char *value)
{
    bool missing = spec->value && !option_value_is_optional(spec) && !*value;
    const char *problem = missing ? "the value is empty" : spec->parse(spec->target, value);
    return problem ? log_error(EINVAL, "--%s: %s", spec->name, problem) : 0;
}

int options_parse(const struct option_spec *const *tables, int count, char **args, bool in_order)
{
    _cleanup_(parser_free) struct option_parsing parser = {0};
    int help = '?';
    for (; *tables; tables++) {
        for (const struct option_spec *spec = *tables; spec->name; spec++) {
            if (text_equal(spec->name, "help"))
                help = FIRST_OPTION + parser.specs.count;
            add_option(&parser, spec);
        }
    }
    array_push(&parser.long_options);

    optind = 0;
    const char *letters = in_order ? "+:h" : ":h";
    for (int code; (code = getopt_long(count, args, letters, parser.long_options.items, 0)) >= 0;) {
        const struct option_spec *spec = spec_of(&parser, code == 'h' ? help : code);
        if (spec && swallowed_an_option(args))
            return log_error(
                EINVAL, "--%s needs a value: %s; write --%s=VALUE for one that starts with '-'",
                spec->name, spec->value, spec->name);
        int err = spec ? apply(spec, optarg ?: "") : refuse(&parser, args);
        if (err)
            return err;
    }
    return optind;
}
