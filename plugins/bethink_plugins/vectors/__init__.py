"""Backends that find the nearest vectors."""
