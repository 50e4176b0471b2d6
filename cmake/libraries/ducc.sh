# shellcheck shell=bash
# DUCC succeeds pocketfft, and its author publishes its C++ only in this source package. The files that the transforms
# include are under the BSD licence, though other parts are not.
if [[ ! -d ${toolchain:?}/ducc ]]; then
  python3 -m pip --version &>/dev/null || apt_install python3-pip
  echo "Installing DUCC's sources into $toolchain/ducc" >&2
  python3 -m pip download --quiet --no-deps --no-binary ducc0 --dest "$toolchain/ducc.part" 'ducc0==0.42.*' >&2 ||
    fail "This failed: pip download ducc0"
  tar -C "$toolchain/ducc.part" -xf "$toolchain"/ducc.part/ducc0-*.tar.gz
  mv "$toolchain"/ducc.part/ducc0-*/src "$toolchain/ducc"
  rm -r "$toolchain/ducc.part"
fi
