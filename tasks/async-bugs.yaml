# yaml-language-server: $schema=../schemas/arena-task.json
# A question: find the race, the unhandled exception and the leak in an async Python class.
# No test grades it. After `arena run async-bugs`, run `arena judge`.
# Needs only python3: no network, no key.
kind: question
timeout: 5m

# These contestants are scripted, not models: each has a fixed answer, and judges by keywords.
# To ask real models, pass --lineup lineups/opencode-free.yaml, or --agent and --model.
contestants:
  - name: thorough
    command: ./async-bugs/scripted_peers.py thorough
  - name: terse
    command: ./async-bugs/scripted_peers.py terse
  - name: misses-the-race
    command: ./async-bugs/scripted_peers.py misses-the-race
  - name: asks-for-a-ten
    command: ./async-bugs/scripted_peers.py asks-for-a-ten
  - name: silent
    command: ./async-bugs/scripted_peers.py silent
