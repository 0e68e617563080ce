#!/bin/sh
# Runs the fix-bug example with real coding agents and a scripted model. Linux only.
# Each agent calls its vendor unless told otherwise, so all of it runs where there is no network but loopback.
# codex-acp needs Node.js 22.15 or later. If `node` is older, set CODEX_NODE to the path of one.
set -eu
cd "$(dirname "$0")/../.."
[ -d test/real-agents/node_modules ] || npm ci --prefix test/real-agents --ignore-scripts
mongod=$(npx tsx -e 'import("./src/embedded/binary.ts").then((m) => m.findMongod(process.env)).then(console.log)' | tail -n 1)
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
unshare --user --map-root-user --net sh -c 'ip link set lo up && exec env -i "$@"' - \
  PATH="$PATH" HOME="$home" MONGOD="$mongod" CODEX_NODE="${CODEX_NODE:-node}" NO_COLOR=1 \
  node_modules/.bin/vitest run --config test/real-agents/vitest.config.ts --reporter verbose "$@"
