# shellcheck shell=bash
# The program answers from its option tables. Nothing that is typed or offered is evaluated.
_kernelmill() {
    local line=${COMP_LINE:0:COMP_POINT} words lines candidate
    # Bash's own words break at = and :. The dot stands for a word that is not begun.
    # shellcheck disable=SC2162 # a backslash quotes here, as in the line
    read -a words <<<"$line."
    words[-1]=${words[-1]%.}
    mapfile -t lines < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
    COMPREPLY=()
    case ${lines[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    esac
    for candidate in "${lines[@]:1}"; do
        candidate=${candidate%%$'\t'*}
        printf -v candidate %q "${candidate#"${words[-1]%"$2"}"}"
        COMPREPLY+=("${candidate//\\,/,}")
    done
}
complete -F _kernelmill kernelmill
