"""Saved prompts, a person's own and the company's, which a new chat offers."""
