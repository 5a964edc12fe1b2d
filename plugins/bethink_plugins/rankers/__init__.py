"""Backends that order the candidates of a search."""
