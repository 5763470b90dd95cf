"""Searching OneDrive, and reading files."""
