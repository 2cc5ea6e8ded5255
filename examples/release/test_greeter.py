import unittest

from greeter import greet


class Greeting(unittest.TestCase):
    def test_uses_the_name(self):
        self.assertEqual(greet("Ada"), "Hello, Ada!")

    def test_greets_the_world_without_one(self):
        self.assertEqual(greet(" "), "Hello, world!")
