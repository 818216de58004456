#!/bin/sh
# Cargo runs rustc through this, which gives $HOT_PATH_FLAG to the crates that every verdict passes through.
#
# The compiler takes code that was never counted for code that seldom runs. So the crates that exercise.sh does not
# reach, such as the language models, are left out.
set -eu

case ${CARGO_PKG_NAME:-} in
credence | credence-client | credence-engine | credence-ledger | credence-node | credence-pbft | credence-protocol | \
    credence-screen | credence-standing | credence-store | credence-validator)
    # Without the second flag, what was not counted is made small instead of fast.
    exec "$@" "$HOT_PATH_FLAG" -Cllvm-args=-pgso=false
    ;;
esac
exec "$@"
