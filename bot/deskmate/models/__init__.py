"""The language model: loading it, pricing it and calling it within the budgets."""
