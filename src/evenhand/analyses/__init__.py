"""A study to a result, one question a module."""
