"""A package, so that one browser lasts for these tests and its event loop is gone before any others."""
