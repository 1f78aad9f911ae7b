#!/bin/sh
# usage: try-fixes.sh SETUP CHECK FIX...
# Each argument is a shell line. Runs SETUP once, tries each FIX in a fork of the result, and
# applies the first fork that passes CHECK. If none does, the folder stays as it was.
set -eu
setup=$1 check=$2
shift 2

base=try-$$
discard() { for space; do spacerun -q -s "$space" --discard 2>/dev/null || true; done; }
trap 'discard "$base" "$base-fix" "$base-check"' EXIT
trap 'exit 130' INT TERM

run_in() { spacerun -q -p agent -s "$1" -c "$2"; }

run_in "$base" "$setup"
for fix; do
	spacerun -q -s "$base" --fork "$base-fix"
	# The check gets a fork of its own, so that what it leaves behind is never applied.
	if run_in "$base-fix" "$fix" && spacerun -q -s "$base-fix" --fork "$base-check" &&
		run_in "$base-check" "$check"; then
		spacerun -q -s "$base-fix" --apply
		echo "applied: $fix"
		exit 0
	fi
	echo "rejected: $fix"
	discard "$base-fix" "$base-check"
done
exit 1
