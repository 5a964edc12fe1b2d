"""Backends and capabilities. Private: reach them through `bethink`."""
