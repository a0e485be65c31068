"""The recommended method. docs/recommended-method.md explains it, and `finding.find` shows the order of its steps."""
