"""Checks that the time to handle a text grows no faster than the text."""
