# yaml-language-server: $schema=../schemas/arena-task.json
# strsim 0.9.2, a crate of string similarity metrics: equal strings of one character score 0. Its
# tests are inline, so the hidden ones go into the very file that the fix changes. Needs Cargo.

fetch: |
  set -e
  cargo new --quiet --vcs none getter
  echo 'strsim = "=0.9.2"' >> getter/Cargo.toml
  cargo fetch --quiet --manifest-path getter/Cargo.toml
  cp "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/strsim-0.9.2.crate strsim.tar.gz
  rm -r getter
sha256: 032c03039aae92b350aad2e3779c352e104d919cb192ba2fabbd7b831ce4f0f6
hidden_tests: ../hidden-tests/strsim.patch
reference: strsim/fix.patch

test: cargo test --lib --tests
