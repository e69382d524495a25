# shellcheck shell=bash
# Completion for bash. Commands and options come from the program's own --help.

_credtrace_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

# Prints the first word of each entry under a heading of the help.
_credtrace_entries() {
    local heading=$1
    shift
    "${COMP_WORDS[0]}" help "$@" 2>/dev/null |
        sed -n "/^$heading:/,/^\$/s/^  \([a-z-][a-z-]*\).*/\1/p"
}

_credtrace() {
    local command=${COMP_WORDS[1]} previous=${COMP_WORDS[COMP_CWORD - 1]} i
    COMPREPLY=()
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ $command == run && ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        elif ((i + 1 == COMP_CWORD)); then
            _credtrace_offer -c
        fi
        return
    done

    case $COMP_CWORD:$previous:${COMP_WORDS[COMP_CWORD]} in
    1:*:-*) _credtrace_offer -W "--help --version" ;;
    1:* | 2:help:*) _credtrace_offer -W "$(_credtrace_entries Commands)" ;;
    *:--sensor:*) _credtrace_offer -W "auto ebpf preload" ;;
    *:--hooks:*) _credtrace_offer -W "auto functions tracepoints" ;;
    *:--fail-on:*) _credtrace_offer -W "low medium high critical inconclusive" ;;
    *:--profile:*) _credtrace_offer -W "claude codex gemini opencode" ;;
    *:--user:*) _credtrace_offer -u ;;
    *:--secret-env:*) _credtrace_offer -e ;;
    *:*:-*) _credtrace_offer -W "$(_credtrace_entries Options "$command")" ;;
    2:doctor:*) _credtrace_offer -c ;;
    2:rules:*) _credtrace_offer -W "check list" ;;
    esac
}

complete -o default -F _credtrace credtrace
