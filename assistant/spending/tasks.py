from celery import shared_task

from assistant.spending import alerts


@shared_task(every=60)
def alert_about_budgets() -> None:
    alerts.find()
    alerts.send()
