from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("chat", "0004_move_model_data")]

    operations = [
        migrations.DeleteModel(name="ModelServer"),
        migrations.RemoveField(model_name="item", name="reasoning_name"),
        migrations.RemoveField(model_name="toolcall", name="extra_content"),
    ]
