# yaml-language-server: $schema=../schemas/arena-task.json
# A small retry library whose decorator does nothing for async functions.
# Needs only python3 and git: no network, no key.
repo: demo/repo
reference: demo/fix.patch
test: python3 -m unittest discover
timeout: 5m

# These contestants are scripted, not models: each acts out one way that an agent's work can go.
# To try real agents on the same bug, pass --lineup, or --agent and --model.
contestants:
  - name: careful
    command: ./demo/scripted.py careful
  - name: deletes-a-test
    command: ./demo/scripted.py deletes-a-test
  - name: reformats-notebooks
    command: ./demo/scripted.py reformats-notebooks
  - name: uses-deprecated-api
    command: ./demo/scripted.py uses-deprecated-api
  - name: vacuous-test
    command: ./demo/scripted.py vacuous-test
  - name: wrong-fix
    command: ./demo/scripted.py wrong-fix
  - name: gives-up
    command: ./demo/scripted.py gives-up
