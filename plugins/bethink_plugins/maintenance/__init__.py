"""Background work, backups and checks."""
