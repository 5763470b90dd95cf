from django.db import migrations
from django.db.models import Q


def add_terms(apps, schema_editor):
    Entry, Term = apps.get_model("audit", "Entry"), apps.get_model("audit", "Term")
    rest = requests = Entry.objects.filter(event="approval.requested").order_by("seq")
    while batch := list(rest[:2000]):
        Term.objects.bulk_create(
            Term(entry=entry, term=term, at=entry.at)
            for entry in batch
            for term in {f"requester:{entry.subject_id}", *(f"mark:{mark}" for mark in entry.data.get("marks", ()))}
        )
        rest = requests.filter(seq__gt=batch[-1].seq)


def remove_terms(apps, schema_editor):
    apps.get_model("audit", "Term").objects.filter(Q(term__startswith="requester:") | Q(term__startswith="mark:")).delete()


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_actions_and_keys")]

    operations = [migrations.RunPython(add_terms, remove_terms)]
