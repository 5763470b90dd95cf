from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _


class Scope(models.TextChoices):
    EACH_PERSON = "each_person", _("Each person")
    EACH_MEMBER = "each_member", _("Each member of a group")
    PERSON = "person", _("One person")
    GROUP = "group", _("A group together")
    EVERYONE = "everyone", _("Everyone together")


SHARED = (Scope.GROUP, Scope.EVERYONE)
OF_A_GROUP = (Scope.EACH_MEMBER, Scope.GROUP)


class Budget(models.Model):
    """The most that may be spent on the models in a calendar month (UTC)."""

    scope = models.CharField(
        _("applies to"),
        max_length=12,
        choices=Scope,
        default=Scope.EACH_PERSON,
        help_text=_(
            "Someone’s own budget is the one that names them, or else the highest for the members of their groups, "
            "or else the one for each person. Budgets that are spent together hold as well."
        ),
    )
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+", verbose_name=_("person")
    )
    group = models.ForeignKey(Group, models.CASCADE, null=True, blank=True, related_name="+", verbose_name=_("group"))
    amount = models.DecimalField(
        _("amount for a month"),
        max_digits=12,
        decimal_places=2,
        validators=[MinValueValidator(0)],
        help_text=_("In the currency of the models’ prices. With 0, no model may be used."),
    )

    class Meta:
        verbose_name = _("budget")
        verbose_name_plural = _("budgets")
        default_permissions = []
        constraints = [
            models.UniqueConstraint(fields=["user"], name="one_budget_for_a_person"),
            models.UniqueConstraint(fields=["scope", "group"], name="one_budget_for_a_group"),
            models.UniqueConstraint(fields=["scope"], condition=Q(user=None, group=None), name="one_budget_for_all"),
        ]

    def __str__(self) -> str:
        if self.scope == Scope.EACH_MEMBER:
            return gettext("Each member of %(group)s") % {"group": self.group}
        if self.scope == Scope.GROUP:
            return gettext("%(group)s together") % {"group": self.group}
        return str(self.user or self.get_scope_display())

    @property
    def is_shared(self) -> bool:
        return self.scope in SHARED

    def clean(self) -> None:
        if (self.scope == Scope.PERSON) != bool(self.user_id):
            fault = (
                _("Leave this empty unless the budget is for one person.") if self.user_id else _("Choose a person.")
            )
            raise ValidationError({"user": fault})
        if (self.scope in OF_A_GROUP) != bool(self.group_id):
            fault = _("Leave this empty unless the budget is for a group.") if self.group_id else _("Choose a group.")
            raise ValidationError({"group": fault})
        if Budget.objects.filter(scope=self.scope, user=self.user, group=self.group).exclude(pk=self.pk).exists():
            raise ValidationError({"scope": _("There is such a budget already. Change its amount instead.")})


class Alert(models.Model):
    """That a budget was found running out or used up. A new month or a new amount can bring a new one."""

    budget = models.ForeignKey(Budget, models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")  # None if shared.
    month = models.DateField()
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    used_up = models.BooleanField()

    class Meta:
        default_permissions = []
        constraints = [
            models.UniqueConstraint(fields=["month", "budget", "amount", "used_up", "user"], name="one_own_alert"),
            models.UniqueConstraint(
                fields=["month", "budget", "amount", "used_up"], condition=Q(user=None), name="one_shared_alert"
            ),
        ]

    def __str__(self) -> str:
        return f"Alert {self.pk}"


class AlertMail(models.Model):
    """A mail about an alert that is still to be sent."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="+")
    recipient = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    due_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Mail about alert {self.alert_id}"
