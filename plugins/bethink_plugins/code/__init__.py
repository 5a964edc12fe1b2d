"""Projects and their code."""
