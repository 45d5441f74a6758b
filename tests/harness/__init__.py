"""What the tests share; tests/README.md is the guide."""
