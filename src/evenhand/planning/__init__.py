"""Simulation and power."""
