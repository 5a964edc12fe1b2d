"""Helpers that plugins and adapters share. Private: third-party plugins import `bethink`."""
