"""The suites of utils/bench, a module each, and the harness that runs them."""
