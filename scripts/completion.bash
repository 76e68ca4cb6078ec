# Bash completion for hlo-tools. It asks the tools for their options, passes and stages, so it is
# always in step with them.

# Prints what may follow an option: words, or nothing if the shell's file names will do.
_hlo_tools_values()
{
    local tool=$1 option=$2
    case $option in
    --passes) "${tool%hlo-*}hlo-opt" --list-passes | tr , ' ' ;;
    --stage) "$tool" --list-stages ;;
    *) "$tool" --help | sed -n "s/^  $option\[\{0,1\}=\([a-z0-9|]\{1,\}\)\(\]\{0,1\} .*\)\{0,1\}$/\1/p" | tr '|' ' ' ;;
    esac
}

_hlo_tools()
{
    local tool=${1/#\~/$HOME} word=$2 option=$3
    COMPREPLY=()
    # Bash makes a word of the = in --option=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    elif [[ $word == -* ]]; then
        local options
        options=$("$tool" --help 2>/dev/null | sed -n 's/^  \(-[-_A-Za-z0-9]*=\{0,1\}\).*/\1/p')
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
        [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace 2>/dev/null
        return 0
    fi
    [[ $option =~ ^--[-_a-z]+$ ]] || return 0
    local last=${word##*,}
    mapfile -t COMPREPLY < <(compgen -P "${word%"$last"}" \
        -W "$(_hlo_tools_values "$tool" "$option" 2>/dev/null)" -- "$last")
}

complete -o default -F _hlo_tools hlo-opt hlo-run hlo-test hlo-diff hlo-stat hlo-reduce
