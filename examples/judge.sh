#!/bin/sh
# usage: judge.sh INPUT EXPECTED PROGRAM...
# Runs each untrusted program on INPUT, and says how it did. Needs jq.
set -eu
input=$1 expected=$2
shift 2

# Outside the working folder, so that no program reads another's answer.
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

for program; do
	# The exit status can't tell a timeout from "exit 124", so the report decides.
	spacerun -q -p strict -t "${TIME_LIMIT:-2s}" -m 128M --output 1M --hide "$expected" \
		--report "$results/report" -- "$program" <"$input" >"$results/answer" 2>/dev/null || true

	case $(jq -r '"\(.verdict) \(.exit_code)"' "$results/report") in
	'exited 0') cmp -s "$results/answer" "$expected" && grade=accepted || grade='wrong answer' ;;
	exited* | signaled*) grade=crashed ;;
	timeout* | cpu-time*) grade='too slow' ;;
	setup-failed*)
		# Our fault, not the program's.
		jq -r .message "$results/report" >&2
		exit 1
		;;
	*) grade=$(jq -r .message "$results/report") ;;
	esac
	echo "$program: $grade"
done
