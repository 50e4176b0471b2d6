# Writes OUTPUT, a header with a digest of every file under FOLDER. The code cache is keyed on it, so that no build of
# Gyre loads what another one generated.
file(GLOB_RECURSE files ${FOLDER}/*)
set(digests "")
foreach(file IN LISTS files)
  file(SHA256 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
file(WRITE ${OUTPUT} "#pragma once\n#define GYRE_SOURCE_DIGEST \"${digest}\"\n")
