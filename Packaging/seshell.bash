# bash completion for seshell. The program answers from its command table.

_seshell() {
  local line=${COMP_LINE:0:COMP_POINT} words answer
  # Without -r, a backslash keeps a space inside its word. Unlike COMP_WORDS, this does not split at = or :.
  # shellcheck disable=SC2162
  read -a words <<<"$line"
  [[ $line == *[^\\]' ' ]] && words+=('')
  mapfile -t COMPREPLY < <("$1" complete -- "${words[@]:1}" 2>/dev/null)
  if [[ ${COMPREPLY[0]:-} == :files ]]; then
    COMPREPLY=()
    compopt -o default 2>/dev/null
    return 0
  fi
  [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *[=:] ]] && compopt -o nospace 2>/dev/null
  # bash replaces only what follows the last colon.
  local typed=${words[-1]} index
  for index in "${!COMPREPLY[@]}"; do
    answer=${COMPREPLY[index]}
    [[ $typed == *:* ]] && answer=${answer#"${typed%:*}:"}
    printf -v "COMPREPLY[$index]" %q "$answer"
  done
}

complete -F _seshell seshell
