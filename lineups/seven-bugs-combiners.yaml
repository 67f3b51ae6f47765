# yaml-language-server: $schema=../schemas/arena-lineup.json
# Round two of tasks/seven-bugs.yaml. These combiners are scripted, not models: each reads the
# patches that it is given, and acts out one way that combining can go.
#
#   arena run seven-bugs --out runs/one
#   arena combine runs/one --lineup lineups/seven-bugs-combiners.yaml --out runs/two
contestants:
  - name: shows-its-work
    command: ../tasks/seven-bugs/scripted_fixers.py combine shows-its-work
  - name: says-nothing
    command: ../tasks/seven-bugs/scripted_fixers.py combine says-nothing
  - name: credits-one-patch
    command: ../tasks/seven-bugs/scripted_fixers.py combine credits-one-patch
  - name: follows-the-majority
    command: ../tasks/seven-bugs/scripted_fixers.py combine follows-the-majority
  - name: copies-the-fullest
    command: ../tasks/seven-bugs/scripted_fixers.py combine copies-the-fullest
