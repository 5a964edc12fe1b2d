"""Storing, indexing and searching memories."""
