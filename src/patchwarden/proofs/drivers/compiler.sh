#!/bin/sh
# Stands first on PATH under each compiler's name, so that a build needs no change.
# It gives a libFuzzer harness a main(), and in a gauge's build it turns on coverage.
here=${0%/*}
name=${0##*/}
PATH=$(IFS=:; for each in $PATH; do [ "$each" = "$here" ] || printf '%s:' "$each"; done)
PATH=${PATH%:}
links=yes
for argument; do
    shift
    case $argument in
    -c | -S | -E | -M | -MM | -) links= ;;
    -fsanitize=*fuzzer*)
        kept=$(IFS=,; for each in ${argument#*=}; do
            case $each in fuzzer*) ;; *) printf '%s,' "$each" ;; esac
        done)
        [ -n "$kept" ] || continue
        argument=-fsanitize=${kept%,}
        ;;
    esac
    set -- "$@" "$argument"
done
if [ -n "${PATCHWARDEN_COVER-}" ]; then
    set -- "$@" -O0 -U_FORTIFY_SOURCE -fno-lto -fno-sanitize=all --coverage \
        "-fprofile-filter-files=$PATCHWARDEN_COVER"
    # Clang's notes leave out some ways of `a && b`, which would then never be asked for.
    real=$(realpath "$(command -v "$name")")
    case ${real##*/}:$name in
    *clang*:*++*) name=g++ && set -- "$@" -w ;;
    *clang*:*) name=gcc && set -- "$@" -w ;;
    esac
fi
[ -n "$links" ] || exec "$name" "$@"
"$name" "$@" || "$name" "$@" -w -x none "${here%/*}/harness_main.c" 2>/dev/null
