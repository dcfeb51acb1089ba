"""Guess a table's roles, from how its columns behave and from their names."""
