# yaml-language-server: $schema=../schemas/arena-task.json
# After issue 517 of stickler, an evaluation library: two classes are to share their state handling
# through one private base class. The source archive ships only a few of the project's tests, and
# none for these classes, so the hidden tests pin their behaviour. Needs Python 3.10 or later.

kind: refactor
fetch: python3 -m pip download --quiet --no-deps --no-binary stickler-eval stickler-eval==1.0.0
sha256: d711975aa322128092b2b6514278caf8b3c04964dfb7eab3cebfb6097e8d5328
reference: stickler-517/fix.patch

setup: |
  set -e
  python3 -m venv .venv
  .venv/bin/pip install --quiet --editable . \
    pytest==9.2.0 scipy scikit-learn 'pandas<3' 'jinja2<3.2'

test: .venv/bin/pytest tests
