"""What the command line and the dashboard both tell a person, in the same words."""
