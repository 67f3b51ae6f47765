# yaml-language-server: $schema=../schemas/arena-task.json
# A bash benchmark runner with seven bugs, from a stale name to a leaderboard that counts nothing.
# It is made for two rounds: see docs/combine.md. Needs only bash, python3 and git.
repo: seven-bugs/repo
reference: seven-bugs/fix.patch
timeout: 10m

checks:
  - {name: preset-rows, run: python3 checks/check.py preset-rows}
  - {name: odd-limits, run: python3 checks/check.py odd-limits}
  - {name: missing-probe, run: python3 checks/check.py missing-probe}
  - {name: leaderboard-counts, run: python3 checks/check.py leaderboard-counts}
  - {name: crash-or-low-score, run: python3 checks/check.py crash-or-low-score}
  - {name: damaged-results, run: python3 checks/check.py damaged-results}
  - {name: usage-names, run: python3 checks/check.py usage-names}
  - {name: parses, run: bash -n run-bench.sh}

# These contestants are scripted, not models. None fixes everything, and two each fix a bug that no
# other does. To try real agents, pass --lineup, or --agent and --model.
contestants:
  - name: thorough
    command: ./seven-bugs/scripted_fixers.py fix rows limits counts crashes damage
  - name: defensive
    command: ./seven-bugs/scripted_fixers.py fix probe counts-by-exclusion crashes-with-a-remark
  - name: tidy
    command: ./seven-bugs/scripted_fixers.py fix damage usage
  - name: literal
    command: ./seven-bugs/scripted_fixers.py fix rows limits-with-a-warning
