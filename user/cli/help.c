#include "cli/help.h"

#include <stdio.h>

#define WIDTH 80
#define HELP_COLUMN 28

/* The top-level help, in the form of a command. It lists the subcommands in place of options. */
static const struct command overview = {
    .operands = "COMMAND [options]",
    .summary = "tell when a credential leaves, and prove it",
    .description =
        "credtrace follows each secret from its source, through the processes that carry it, to "
        "the bytes that leave. A token that goes to the service that issued it raises no alert.\n"
        "The exit status is 123 when --fail-on is met and 125 when credtrace itself fails. "
        "NO_COLOR turns colour off. 'credtrace --version' prints the version.",
    .examples = {{"Watch one command", "sudo credtrace run -- npm install"},
                 {"See a command's options", "credtrace run --help"}},
};

/* How to print each part of a page: as plain text, or as roff for a manual page. */
struct style {
    void (*heading)(const char *title);
    void (*paragraph)(const char *text);
    void (*item)(const char *term, const char *text);
    void (*example)(const struct example *example);
};

/* Prints words from a column on, and continues at the same column on further lines. */
static void wrap(const char *text, int indent)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        int len = strcspn(text, " ");
        if (column > indent && column + 1 + len > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", len, text);
        text += len;
    }
    putchar('\n');
}

static void plain_heading(const char *title)
{
    printf("\n%s:\n", title);
}

static void plain_paragraph(const char *text)
{
    putchar('\n');
    wrap(text, 0);
}

static void plain_item(const char *term, const char *text)
{
    int column = printf("  %s", term);
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    wrap(text, HELP_COLUMN);
}

static void plain_example(const struct example *example)
{
    printf("  # %s\n  %s\n", example->purpose, example->line);
}

static void roff_line(const char *macro, const char *text)
{
    printf("%s\\&", macro);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            printf("%s%c", *text == '-' ? "\\" : "", *text);
    }
    putchar('\n');
}

static void roff_heading(const char *title)
{
    fputs(".SH ", stdout);
    for (; *title; title++)
        putchar(*title & ~('a' - 'A'));
    putchar('\n');
}

static void roff_paragraph(const char *text)
{
    roff_line(".PP\n", text);
}

static void roff_item(const char *term, const char *text)
{
    roff_line(".TP\n.B ", term);
    roff_line("", text);
}

static void roff_example(const struct example *example)
{
    roff_line(".TP\n", example->purpose);
    roff_line(".B ", example->line);
}

static void print_options(const struct style *style, const struct option_spec *option)
{
    for (; option && option->name; option++) {
        _cleanup_free_ char *term =
            option_value_is_optional(option)
                ? xformat("--%s[=%s", option->name, option->value + 1)
                : xformat("--%s%s%s", option->name, option->value ? " " : "", option->value ?: "");
        style->item(term, option->help);
    }
}

static void print_body(const struct style *style, const struct command *command)
{
    _cleanup_free_ char *description = xstrdup(command->description);
    for (char *rest = description; rest && *rest;)
        style->paragraph(strsep(&rest, "\n"));

    style->heading(command->name ? "Options" : "Commands");
    for (size_t i = 0; i < ARRAY_SIZE(command->options); i++)
        print_options(style, command->options[i]);
    if (command->name)
        print_options(style, common_options);
    for (size_t i = 0; !command->name && commands[i]; i++)
        style->item(commands[i]->name, commands[i]->summary);

    style->heading("Examples");
    for (size_t i = 0; i < ARRAY_SIZE(command->examples) && command->examples[i].line; i++)
        style->example(&command->examples[i]);
}

static char *usage_of(const struct command *command)
{
    if (!command->name)
        return xformat("credtrace %s", command->operands);
    return xformat("credtrace %s [options]%s%s", command->name, command->operands ? " " : "",
                   command->operands ?: "");
}

void help_print(const struct command *command)
{
    static const struct style plain = {plain_heading, plain_paragraph, plain_item, plain_example};
    _cleanup_free_ char *usage = usage_of(command ?: &overview);
    printf("Usage: %s\n", usage);
    print_body(&plain, command ?: &overview);
}

void help_print_manual(const struct command *command)
{
    static const struct style roff = {roff_heading, roff_paragraph, roff_item, roff_example};
    const struct command *page = command ?: &overview;
    _cleanup_free_ char *usage = usage_of(page);
    _cleanup_free_ char *name = xformat("credtrace%s%s", command ? "-" : "", page->name ?: "");

    printf(".TH %s 1 \"\" \"credtrace " CREDTRACE_VERSION "\"\n.ad l\n.nh\n", name);
    printf(".SH NAME\n%s \\- %s\n", name, page->summary);
    roff_line(".SH SYNOPSIS\n.B ", usage);
    roff_heading("Description");
    print_body(&roff, page);
    puts(".SH SEE ALSO");
    for (size_t i = 0; !command && commands[i]; i++)
        printf(".BR credtrace\\-%s (1)%s\n", commands[i]->name, commands[i + 1] ? "," : "");
    if (command)
        puts(".BR credtrace (1)");
}
