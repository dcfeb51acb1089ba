"""Whole jobs: reports, drafted study files and examples."""
