from django.db import migrations
from django.db.models import Q

SECRET = "model"  # The vault's name for the one key that there was.


def forwards(apps, schema_editor):
    has_key = apps.get_model("identity", "Secret").objects.filter(name=SECRET).exists()
    if server := apps.get_model("chat", "ModelServer").objects.first():
        apps.get_model("llm", "LanguageModel").objects.create(
            name="default", url=server.url, model=server.model, secret=SECRET if has_key else ""
        )
    items, calls = apps.get_model("chat", "Item").objects, apps.get_model("chat", "ToolCall").objects
    thought = items.exclude(reasoning="")
    for name in set(thought.values_list("reasoning_name", flat=True)):
        thought.filter(reasoning_name=name).update(native={"reasoning_name": name})
    signed = calls.exclude(Q(extra_content__isnull=True) | Q(extra_content=None)).values("message")
    for item in items.filter(pk__in=signed).iterator():
        signatures = list(calls.filter(message=item).order_by("item_id").values_list("extra_content", flat=True))
        items.filter(pk=item.pk).update(native=(item.native or {}) | {"signatures": signatures})


def backwards(apps, schema_editor):
    if row := apps.get_model("llm", "LanguageModel").objects.filter(name="default").first():
        apps.get_model("chat", "ModelServer").objects.create(pk=1, url=row.url, model=row.model)
        row.delete()


class Migration(migrations.Migration):
    dependencies = [("chat", "0003_several_models"), ("llm", "0001_initial"), ("identity", "0002_languages")]

    operations = [migrations.RunPython(forwards, backwards)]
