"""What the model is sent. A request only grows, so that servers can keep its beginning, until a compaction."""
