"""Runs that start by the clock, and the Today page that one of them fills."""
