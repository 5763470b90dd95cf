"""Files in chats: keeping them, and turning them into text."""
