"""Times ops beside its peers, and reports the results. docs/performance.md has the method."""
