"""`arena audit` as a whole process: on a patch alone, and in a large checkout."""

import json
import sys
import time
from collections.abc import Iterator

from bench import ROOT, Bench, Row, spell, write

TYPICAL_PATCH = ROOT / "tasks/pydynox-560/fix.patch"
EDITS = [
    (
        "django/utils/text.py",
        "    value = str(value)\n    if allow_unicode:\n",
        '    value = "" if value is None else str(value)\n    if allow_unicode:\n',
    ),
    (
        "tests/utils_tests/test_text.py",
        "    def test_slugify(self):\n",
        '    def test_slugify_none(self):\n        self.assertEqual(text.slugify(None), "")\n\n'
        "    def test_slugify(self):\n",
    ),
    (
        "docs/ref/utils.txt",
        "    Converts a string to a URL slug by:\n",
        "    Converts a string, or ``None``, to a URL slug by:\n",
    ),
]


def measure(bench: Bench) -> Iterator[Row]:
    checkout = bench.fresh("checkout")
    own, peer = bench.medians(
        [[bench.arena, "audit", "-"], [bench.peers() / "tampercheck"]], checkout, 40, TYPICAL_PATCH
    )
    yield Row(
        "`arena audit` on one patch",
        f"{spell(own)}: {peer / own:.0f}× as fast as tampercheck, at {spell(peer)}",
        "≥ 10×",
        peer / own >= 10,
    )

    bench.django(checkout)
    bench.commit(checkout)
    for name, old, new in EDITS:
        write(checkout, {name: (checkout / name).read_text().replace(old, new, 1)})
    # Until the index is older than no file, git reads them again at every start.
    time.sleep(1)
    changed = bench.run(["git", "status", "--short"], checkout).splitlines()
    audit = json.loads(bench.run([bench.arena, "audit", "--format", "json"], checkout))
    if len(changed) != len(EDITS) or audit["findings"]:
        sys.exit(f"Django has the changes {changed}, and the audit found {audit['findings']}")
    own, status = bench.medians([[bench.arena, "audit"], ["git", "status"]], checkout, 40)
    yield Row(
        "`arena audit` on three changed files in Django's tree",
        f"{spell(own)}: {own / status:.1f}× `git status`, at {spell(status)}",
        "≤ 3×",
        own / status <= 3,
    )
