"""Running commands: queued jobs, and the user's hooks."""
