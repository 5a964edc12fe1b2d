"""Moving data in and out."""
