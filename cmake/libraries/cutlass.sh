# shellcheck shell=bash
if has nvcc; then pip_install cutlass --no-deps 'nvidia-cutlass==4.2.*'; fi
