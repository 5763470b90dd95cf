"""Language models: which ones there are, and how each is spoken to. It knows nothing of chats."""
