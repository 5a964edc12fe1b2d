"""What every backend must do. Subclass a suite as `TestSomething`, and override its fixtures."""
