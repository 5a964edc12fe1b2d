"""Sharing one store between machines."""
