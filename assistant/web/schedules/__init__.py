"""The pages for schedules, and Today."""
