"""The ways in. Private: reach them through the `bethink` command."""
