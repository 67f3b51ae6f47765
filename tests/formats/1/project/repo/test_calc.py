import unittest

import calc


class CalcTest(unittest.TestCase):
    def test_largest(self):
        self.assertEqual(calc.largest([1, 3, 2]), 3)
