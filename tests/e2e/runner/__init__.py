"""The test runner: case files in, one verdict a case out."""
