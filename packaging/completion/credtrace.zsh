#compdef credtrace
# Completion for zsh. Commands and options come from the program's own --help.

local program=$words[1] command=$words[2] dashes=$words[(i)--]
local -a entries

if ((CURRENT == 2)); then
    entries=(${(f)"$($program help | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z]*\)  */\1:/p')"})
    _describe command entries
elif [[ $command == run ]] && ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
else
    case $CURRENT:$words[CURRENT-1]:$words[CURRENT] in
    *:--sensor:*) compadd auto ebpf preload ;;
    *:--hooks:*) compadd auto functions tracepoints ;;
    *:--profile:*) compadd claude codex gemini opencode ;;
    *:--fail-on:*) compadd low medium high critical inconclusive ;;
    *:--user:*) _users ;;
    *:--secret-env:*) _parameters -g '*export*' ;;
    *:*:-*) compadd -- $($program help $command 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p') ;;
    3:doctor:*) _command_names -e ;;
    3:rules:*) compadd check list ;;
    *) _files ;;
    esac
fi
