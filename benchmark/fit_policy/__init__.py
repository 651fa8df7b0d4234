"""Times every instance on many problems, and fits the table of the default picks to that."""
