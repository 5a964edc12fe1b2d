"""Runs a command under limits, and leaves none of its processes behind."""
