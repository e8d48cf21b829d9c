# shellcheck shell=bash
# What the scripts here print.

step() { printf '\n== %s (%d s)\n' "$1" "$SECONDS"; }

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" && false; }
}
