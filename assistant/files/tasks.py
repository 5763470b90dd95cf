from celery import shared_task

from assistant.files import actions


@shared_task(every=3600)
def delete_unsent() -> None:
    actions.delete_unsent()
