# yaml-language-server: $schema=../schemas/arena-task.json
# shell-quote 1.8.1, a JavaScript library: quoting a list of arguments drops the empty ones.
# Needs Node.js and npm.

fetch: npm pack --silent shell-quote@1.8.1
sha256: 556ccc57c32983fe4c1c593817b86ef8aa66ab5d11e3bd43bd8b9750cb18bf0d
reference: shell-quote/fix.patch

setup: |
  set -e
  # An install in the tree itself would also fetch its linters and release tools.
  mkdir runner
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix runner tape@5.11.0
  mv runner/node_modules .
  rm -r runner

test: node_modules/.bin/tape 'test/**/*.js'
