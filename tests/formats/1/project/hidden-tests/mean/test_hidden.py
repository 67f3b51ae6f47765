import unittest

import calc


class HiddenTest(unittest.TestCase):
    def test_fraction(self):
        self.assertEqual(calc.mean([1, 2]), 1.5)
