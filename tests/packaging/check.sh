#!/usr/bin/env bash
# check.sh TEST runs one of the functions below, with the environment that CMakeLists.txt sets.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
source_tree=$here/../..
prefix="${WORK:?}/moved prefix"
# Always the same folder, which lets ccache help with the next run.
work=$WORK/$1
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

fail() {
  echo "FAILED: $1"
  exit 1
}

skip() {
  echo "Skipped: $1"
  exit 77
}

# conda-forge's LLVM needs a newer libstdc++ than the oldest distributions have.
require_gcc() {
  [[ $GCC != *-NOTFOUND ]] || skip "there is no g++"
  local needed
  needed=$(objdump -p "$BUILD/lib/libgyre.so" | grep -o 'GLIBCXX_[0-9.]*' | sort -V | tail -n 1)
  grep -qF "$needed" "$("$GCC" -print-file-name=libstdc++.so)" || skip "$GCC's libstdc++ is older than LLVM's"
}

# configure PROJECT COMPILER [OPTION...] works on a copy, which the test may edit.
configure() {
  cp -r "$here/$1" project
  "$CMAKE" -S project -B build -DCMAKE_CXX_COMPILER="$2" -DCMAKE_PREFIX_PATH="$prefix" "${@:3}"
}

build() { "$CMAKE" --build build | tee build.log; }

# expect_rebuild CHANGED REBUILT UNAFFECTED
expect_rebuild() {
  touch "$1"
  build
  grep -q "Building.*$2" build.log || fail "$2 was not rebuilt after $1 changed"
  ! grep -q "Building.*$3" build.log || fail "$3 was rebuilt after $1 changed"
}

install_and_move() {
  rm -rf "$prefix"
  "$CMAKE" --install "$BUILD" --prefix "$work/prefix"
  mv prefix "$prefix"
  ! grep -rF -e "$BUILD/" -e "$(realpath "$source_tree")/" "$prefix"/lib*/cmake/gyre/gyre-targets* ||
    fail "the package refers to the tree that it was built in"
}

hides_llvm() {
  local library=("$prefix"/lib*/libgyre.so)
  readelf --dynamic "${library[0]}" | grep NEEDED >needed
  ! grep -Ev '\[(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|tbb|z|zstd)|ld-linux-x86-64)\.so' needed ||
    fail "libgyre.so needs a library that a GPU host may lack"
  nm --dynamic --defined-only --demangle --format=just-symbols "${library[0]}" >exported
  grep -q '^gyre::Plan::execute' exported || fail "libgyre.so does not export its interface"
  ! grep -Ev '^((typeinfo|typeinfo name|vtable) for )?gyre(::|_)' exported || fail "libgyre.so exports foreign symbols"
  ! grep 'llvm::' exported || fail "libgyre.so exports symbols that use LLVM's types"
}

doctor() {
  "$prefix/bin/gyre" doctor | tee findings
  grep -qF "$prefix" findings || fail "the installed command did not find the installed plugin"
}

clang_project() {
  configure clang_project "$CLANG" -DEXAMPLES="$source_tree/examples"
  build
  build/saxpy
}

gcc_project() {
  require_gcc
  configure gcc_project "$GCC" -DCMAKE_BUILD_TYPE=RelWithDebInfo
  build
  build/app
  expect_rebuild project/include/helper.hpp helper.cpp main.cpp
  expect_rebuild "$prefix"/lib*/libgyre_capture.so kernels.cpp main.cpp
  build/app
}

provider() {
  configure ../../examples/provider "$CLANG"
  build
  GYRE_PROVIDER_PATH=build/providers build/medians
  GYRE_PROVIDER_PATH=build/providers "$prefix/bin/gyre" doctor | grep 'example/select 1.0' || fail "doctor does not list it"
}

other_clang() {
  [[ $OTHER_CLANG != *-NOTFOUND ]] || skip "there is no clang of another version"
  ! configure clang_project "$OTHER_CLANG" &>log || fail "$OTHER_CLANG was accepted"
  cat log
  grep -q "Gyre's plugin needs clang" log || fail "the message does not say what is wrong"
  grep -q -e -DCMAKE_CXX_COMPILER= log || fail "the message does not say what to do"
}

# Also shows that GCC can build the library. The repository is a new one, so that uncommitted changes are tested.
fetch_content() {
  if [[ -z ${GYRE_SLOW_TESTS:-} ]]; then
    echo "Skipped: this builds the whole library again. Set GYRE_SLOW_TESTS=1 to run it."
    exit 77
  fi
  require_gcc
  git init --quiet --initial-branch=main repository
  cp -r "$source_tree"/{CMakeLists.txt,cmake,include,src} repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test -c commit.gpgSign=false commit --quiet --message=Snapshot
  configure gcc_project "$GCC" -DGYRE_URL="file://$work/repository" -DLLVM_DIR="$LLVM_DIR" -DGYRE_CLANG="$CLANG" \
    -DGYRE_BUILD_PROVIDERS=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  ! grep -e -Wall build/compile_commands.json || fail "Gyre brought its warning flags along"
  build
  build/app
}

rm -rf "$work"
mkdir -p "$work"
cd "$work"
"$1"
