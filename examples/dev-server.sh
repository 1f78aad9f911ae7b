#!/bin/sh
# usage: dev-server.sh [PORT]
# Writes a page in a live space and serves it from there, checks it from inside and from the host,
# lets the space sleep, keeps a checkpoint, and then applies the page to the current folder.
set -eu
port=${1:-8000}
url=http://127.0.0.1:$port/page.html

name=dev-$$
space() { spacerun -s "$name" "$@"; }
clean_up() {
	space --stop || true
	for each in "$name" "$name-checkpoint"; do spacerun -q -s "$each" --discard 2>/dev/null || true; done
}
trap clean_up EXIT
trap 'exit 130' INT TERM

space --start --publish "$port" --idle-timeout 10m
space -c 'echo hello >page.html'
space -c "python3 -m http.server --bind 127.0.0.1 $port &"

# The server outlasts the command that launched it, but needs a moment before it listens.
space -t 5m -c "until curl -fs -o /dev/null $url; do sleep 0.1; done"
echo "inside: $(space curl -fsS "$url")"
echo "host: $(curl -fsS --noproxy '*' "$url")"

# While it waits, for a model or for you, the space uses no CPU.
space --pause
echo "paused; press Enter"
read -r _ || true
space --resume
echo "resumed: $(curl -fsS --noproxy '*' "$url")"

space --fork "$name-checkpoint"
echo "checkpoint: $(spacerun -s "$name-checkpoint" --status)"

space --stop
space -q --apply
echo "applied: $(cat page.html)"
