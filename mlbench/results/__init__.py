"""The store of records and saved models, and statistics over records."""
