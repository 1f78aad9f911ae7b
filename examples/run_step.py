#!/usr/bin/env python3
"""usage: run_step.py COMMAND [ARG]...

Runs one step of an agent in the jail, and prints what the agent should be told.
"""

import json
import os
import subprocess
import sys
import tempfile


def run_jailed(command: list[str], *flags: str) -> tuple[dict, str]:
    """Returns spacerun's report, and all that the command printed."""
    with tempfile.NamedTemporaryFile() as report:
        done = subprocess.run(
            ["spacerun", "-q", "-p", "agent", *flags, "--report", report.name, "--", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return json.load(report), done.stdout.decode(errors="replace")


def describe(report: dict) -> str:
    verdict = report["verdict"]
    if verdict == "setup-failed":
        sys.exit(f"nothing ran: {report['message']}")
    if verdict == "exited":
        return f"failed with status {report['exit_code']}" if report["exit_code"] else "succeeded"
    if verdict == "timeout":
        return "ran out of time; try a smaller step"
    if verdict == "output":
        return "printed too much; filter its output"
    return report["message"]


if __name__ == "__main__":
    time_limit = os.environ.get("TIME_LIMIT", "60s")
    report, output = run_jailed(sys.argv[1:], "--timeout", time_limit, "--output", "64K")
    print(f"{output}\n[{describe(report)}]")
