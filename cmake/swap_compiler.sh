#!/usr/bin/env bash
# swap_compiler.sh GCC CLANG COMMAND...
# The compiler launcher of gyre_add_kernels. Runs COMMAND, with CLANG in place of GCC if it asks for a pass plugin.
gcc=$1 clang=$2
shift 2
[[ " $*" == *" -fpass-plugin="* ]] || exec "$@"

command=()
while (($#)); do
  case $1 in
    "$gcc") command+=("$clang") ;;
    # Of the -f and -W flags, keep those that change what the code means and that both compilers know.
    -fpass-plugin=* | -fplugin=*gyre* | -fPIC | -fvisibility* | -f*-prefix-map=* | -fno-exceptions | -fno-rtti | \
      -ffast-math | -ffp-contract=* | -fno-math-errno | -fwrapv | -fno-strict-aliasing | -f*signed-char | \
      -fshort-enums | -fno-char8_t | -fno-omit-frame-pointer | -fstack-protector* | -Wp,*) command+=("$1") ;;
    -f* | -W* | -pedantic* | --coverage | --param=* | -specs=*) ;;
    --param) shift ;;
    *) command+=("$1") ;;
  esac
  shift
done
exec "${command[@]}"
