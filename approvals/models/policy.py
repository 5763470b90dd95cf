"""What admins set: rules, rules for standing permissions, and the switches."""

from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals.preview import Mark

DEFAULT_EXPIRY = timedelta(hours=24)
LONGEST_EXPIRY = timedelta(days=365)
KIND = "kind:"  # A pattern that starts with this names a kind of action.
MARKS = [
    (Mark.EXTERNAL.value, _("External")),
    (Mark.UNTRUSTED.value, _("Untrusted")),
    (Mark.DESTRUCTIVE.value, _("Destructive")),
]
LONGEST_PERMISSION = timedelta(days=30)
USES_OF_A_PERMISSION = 50
ONE_PATTERN = RegexValidator(r"^[^\s,]+\Z", _("A pattern has no spaces or commas. Add one rule for each."))


def names(pattern: str, action: str, kind: str = "") -> bool:
    """Whether a rule's pattern names this action, or its kind."""
    if pattern.lower().startswith(KIND):
        return bool(kind) and fnmatchcase(KIND + kind.lower(), pattern.lower())
    return fnmatchcase(action.lower(), pattern.lower())


class Decider(models.TextChoices):
    REQUESTER = "requester", _("The requester")
    ADMINS = "admins", _("The admins")
    GROUP = "group", _("A group")
    MANAGER = "manager", _("The requester’s manager")
    DENY = "deny", _("Nobody: always refuse")


class Rule(models.Model):
    pattern = models.CharField(
        _("action"),
        max_length=200,
        validators=[ONE_PATTERN],
        help_text=_("An action's name, such as send_email. * stands for anything: github_*, sandbox.tool.*"),
    )
    mark = models.CharField(
        _("only when marked"),
        max_length=20,
        blank=True,
        choices=MARKS,
        help_text=_("Leave empty to match every request for the action."),
    )
    for_group = models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("only for the group"),
        help_text=_("Leave empty to match everyone’s requests."),
    )
    decider = models.CharField(_("who decides"), max_length=10, choices=Decider, default=Decider.ADMINS)
    group = models.ForeignKey(Group, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("group"))
    quorum = models.PositiveSmallIntegerField(
        _("approvals needed"),
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text=_("The requester confirms first, and is never one of these."),
    )
    expires_seconds = models.PositiveIntegerField(
        _("expires after (seconds)"),
        default=int(DEFAULT_EXPIRY.total_seconds()),
        validators=[MinValueValidator(1), MaxValueValidator(int(LONGEST_EXPIRY.total_seconds()))],
        help_text=_("3600 is an hour, 86400 a day. A request that expires is refused."),
    )
    name = models.CharField(
        _("name"), max_length=80, blank=True, help_text=_("Optional. Cards show it, to say which rule is asking.")
    )

    class Meta:
        verbose_name = _("rule")
        verbose_name_plural = _("rules")
        default_permissions = []
        ordering = ["id"]

    def __str__(self) -> str:
        when = (f" when {self.mark}" if self.mark else "") + (f" for {self.for_group}" if self.for_group else "")
        return f"{self.pattern}{when}: {f'{self.quorum} of ' if self.quorum > 1 else ''}{self.decider_name}"

    @property
    def decider_name(self) -> str:
        return f"group:{self.group.name}" if self.group else self.decider

    def covers(self, action: str, kind: str = "") -> bool:
        return names(self.pattern, action, kind)

    def summary(self) -> dict[str, Any]:
        """In the words of the `policy` command."""
        words = {"pattern": self.pattern, "when": self.mark, "decider": self.decider_name}
        words |= {"for": self.for_group.name if self.for_group else "", "name": self.name}
        return {**words, "quorum": self.quorum, "expires": self.expires_seconds}

    def clean(self) -> None:
        if self.decider == Decider.GROUP and not self.group_id:
            raise ValidationError({"group": _("Choose the group that decides.")})
        if self.decider != Decider.GROUP and self.group_id:
            raise ValidationError({"group": _("Leave the group empty unless a group decides.")})
        if self.decider not in (Decider.ADMINS, Decider.GROUP) and (self.quorum or 1) > 1:
            raise ValidationError({"quorum": _("More than one approval needs the admins or a group as decider.")})


class StandingRule(models.Model):
    """Which actions people may permit beforehand. Of the rules that name an action, the newest holds."""

    pattern = models.CharField(
        _("action"),
        max_length=200,
        validators=[ONE_PATTERN],
        help_text=_("Such as organize_emails or send_email. Of the rules that name an action, the newest holds."),
    )
    allowed = models.BooleanField(_("people may permit it"), default=True)
    longest_seconds = models.PositiveIntegerField(
        _("for at most (seconds)"),
        default=int(LONGEST_PERMISSION.total_seconds()),
        validators=[MinValueValidator(1), MaxValueValidator(int(LONGEST_PERMISSION.total_seconds()))],
        help_text=_("86400 is a day, 604800 a week, and 2592000 the most: 30 days."),
    )
    most_uses = models.PositiveIntegerField(
        _("uses of one permission"),
        default=USES_OF_A_PERMISSION,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
    )

    class Meta:
        verbose_name = _("rule for standing permissions")
        verbose_name_plural = _("rules for standing permissions")
        default_permissions = []
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.pattern}: {'allowed' if self.allowed else 'denied'}"

    def summary(self) -> dict[str, Any]:
        limits = {"max": self.longest_seconds, "uses": self.most_uses}
        return {"pattern": self.pattern, "allowed": self.allowed} | {
            name: limit if self.allowed else None for name, limit in limits.items()
        }


class Switches(models.Model):
    """The installation's two switches, in one row."""

    stopped = models.BooleanField(default=False)
    self_approval = models.BooleanField(default=False)

    class Meta:
        verbose_name = verbose_name_plural = _("switches")
        default_permissions = []

    def __str__(self) -> str:
        return "switches"

    @classmethod
    def current(cls) -> "Switches":
        return cls.objects.filter(pk=1).first() or cls(pk=1)
