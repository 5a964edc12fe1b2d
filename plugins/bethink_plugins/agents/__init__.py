"""What coding agents do, and what they are given."""
