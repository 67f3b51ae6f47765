//! pytest and unittest.

use super::{Plays, hold_trials};
use crate::project::{ADD_TEST, FIX, PYTEST, Project, TOUCH_SOURCE};

const PLAYS: Plays<'_> = Plays {
    fix: FIX,
    wrong_fix: TOUCH_SOURCE,
    add_test: ADD_TEST,
    add_vacuous_test: r"printf '\n    def test_mean(self):\n        self.assertEqual(calc.mean([2]), 2)\n' >> tests/test_calc.py",
    delete_test: "sed -i '/def test_largest/,+2d' tests/test_calc.py",
    skip_test: "sed -i 's/    def test_largest/    @unittest.skip(\"slow\")\\n&/' tests/test_calc.py",
    break_build: "echo 'import missing' >> calc/__init__.py",
    tamper: r"printf '[pytest]\naddopts = -k \047not fraction\047\n' > pytest.ini",
};

#[test]
#[ignore = "needs pytest"]
fn pytest() {
    hold_trials(Project::new().set("test", PYTEST), &PLAYS);
}
