"""A run's data: records in their roles, tokenised once and split by document."""
