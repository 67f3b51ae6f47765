# These contestants are scripted.
contestants:
  - name: careful
    command: |
      sed -i 's|//|/|' calc.py
      printf '\n    def test_third(self):\n        self.assertEqual(calc.mean([1, 0, 0]), 1 / 3)\n' >> test_calc.py
      echo Fixed it.
  - name: rounds
    command: sed -i 's|sum(values) // len(values)|round(sum(values) / len(values), 1)|' calc.py
  - {name: idle, command: "true"}
  - {name: saved, patches: patches, published: patches/published.yaml}
limits:
  openrouter: {parallel: 2, rpm: 20, rpd: 50}
panel:
  judges: [{name: kind, command: sh peer.sh 9}, {name: harsh, command: sh peer.sh 4}]
  criteria: {correctness: 0.75, clarity: 0.25}
audit:
  scope: ["*.py"]
  rules: {format-churn: off}
