from assistant.chat.live import Message

__all__ = ["Message"]
