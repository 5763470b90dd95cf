"""Monthly budgets, and what people, groups and models have used."""
